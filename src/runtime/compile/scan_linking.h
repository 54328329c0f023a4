#pragma once

#include "runtime/compile/linker.h"

namespace weft {

// Adds a loop's launches. Throws Declined if it is no scan for these sizes: if it has no
// iterations, or its lists are not read and filled from end to end.
void link_scan(const ScanBlocks& scan, Linker& linker);

}  // namespace weft
