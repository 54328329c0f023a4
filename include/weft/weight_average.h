#pragma once

// See docs/optimizers.md.

#include <vector>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

struct WeightAverageOptions {
  // How much of the average each update keeps.
  double decay = 0.999;
  // After n updates it keeps at most (1 + n) / (10 + n), so that early weights are soon forgotten.
  bool warm_up = false;
};

// An exponential moving average of some variables. Its state is in variables that are not
// trainable, such as "average/dense/kernel/value", which checkpoints hold.
class WeightAverage {
 public:
  explicit WeightAverage(const Variables& variables, WeightAverageOptions options = {},
                         Location where = here());

  // Runs `first`, such as an optimiser's update, and then takes in the variables. The first update
  // copies them. It fails the step while the average is swapped in.
  Effect update(const Effects& first = {}, Location where = here()) const;

  // These give the variables their averages, and their own values back. Each does nothing if that
  // is so already, or if there has been no update.
  Effect swap_in(Location where = here()) const;
  Effect swap_out(Location where = here()) const;

 private:
  struct Entry {
    // A 16-bit variable cannot hold its f32 average, so it has a place of its own to wait in.
    Variable variable, average, set_aside;
  };

  Effect swap(bool inwards, Location where) const;

  WeightAverageOptions options_;
  std::vector<Entry> entries_;
  Variable updates_, is_swapped_;
};

}  // namespace weft
#pragma GCC visibility pop
