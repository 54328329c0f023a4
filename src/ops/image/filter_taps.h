#pragma once

#include "ops/image/resize_taps.h"

namespace weft {

// The taps of ScaleAndTranslate along axis 1 or 2, which has those sizes. The op's inputs 2 and 3
// are the scales and the translations.
Taps filter_taps(const Lowering& op, int axis, int64_t original, int64_t resized);

}  // namespace weft
