#pragma once

#include "devices/fpga/layer.h"

namespace weft::fpga {

// Cuts layers of any size into jobs that the hardware on a bus has room for.
class Accelerator {
 public:
  explicit Accelerator(Bus& bus);

  // Gives [pooled height, pooled width, filters].
  Words run(const FixedLayer& layer, std::span<const std::int16_t> image);

  int64_t multipliers() const { return window_ * window_ * inputs_ * outputs_; }

 private:
  struct Plan;

  void load_table(Activation activation);
  Words weight_stream(const Plan& plan) const;
  void run_tile(const Plan& plan, int64_t top, int64_t left, std::span<const std::int16_t> image,
                const Words& weights, Words& result);

  Bus& bus_;
  int64_t window_, inputs_, outputs_, max_width_, max_outputs_;
  Activation table_ = Activation::none;
};

}  // namespace weft::fpga
