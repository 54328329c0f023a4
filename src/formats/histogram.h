#pragma once

#include <span>

#include "proto/weft/summary.pb.h"

namespace weft {

// The numbers must be finite.
void fill_histogram(std::span<const double> numbers, proto::Histogram& histogram);

}  // namespace weft
