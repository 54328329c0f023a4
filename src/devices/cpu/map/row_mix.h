#pragma once

#include <optional>

#include "devices/cpu/operation.h"

namespace weft::cpu {

// A map that only weighs and adds gathered rows, as in resampling or a sparse product. Its whole
// expression then fits in registers, so that no row or weight is copied.
struct RowMix {
  static constexpr int max_taps = 8, none = -1;
  enum class Form { sum, blend };
  // These are the numbers of operands.
  struct Tap {
    int table = none, indices = none;
    // Each has one value for a whole row. A row counts as zeros where `is_skipped` holds.
    int weight = none, is_skipped = none;
  };

  // A blend is a + (b - a) * w, of two taps or of two such blends. Its w is b's weight, and that of
  // the outer one is the third tap's.
  Form form = Form::sum;
  std::vector<Tap> taps;
  // Where the first does not hold, a row is the second instead.
  int is_inside = none, outside = none;
};

// Of the map's last step, if that is all that it computes. It rounds as the map does.
std::optional<RowMix> as_row_mix(const GatheringMap& map, const Site& site);

}  // namespace weft::cpu
