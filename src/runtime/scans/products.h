#pragma once

#include "runtime/scans/scan_loop.h"

namespace weft {

// Fills in `lifted` and `sunk`: the products that no iteration waits for, which are faster for many
// rows at once. That changes the order in which sums over the iterations are rounded.
void find_products(ScanLoop& scan);

}  // namespace weft
