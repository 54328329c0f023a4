#pragma once

#include "devices/gpu/codegen/writer.h"

namespace weft::gpu {

// Writes the loops over a sliding window. On spatial axis 0, the coordinates in the input, the
// window and the output are the variables `in0`, `tap0` and `out0`.
class Slides {
 public:
  enum class Space { input, window, output };

  static bool has_few_taps(const Window& window);
  static bool needs_wide_indices(const Window& window);

  // Declares the sizes, and `channels` and `filters`, which end the input's and the output's dims.
  Slides(KernelWriter& kernel, Site& site, const Window& window, Dims input, Dims output);

  // Declares the coordinates of `flat` in an array of [first, space..., last...].
  void unravel(const std::string& flat, const std::string& first, Space space,
               const std::vector<Axis>& last);
  // The row-major position in an array of [first, space...].
  std::string position(const std::string& first, Space space) const;

  // Opens loops over the taps that are not padding, given the output's coordinates.
  void loop_over_inputs();
  // Opens loops over the outputs whose windows have a tap at the input's coordinates.
  void loop_over_outputs();
  // Opens loops over all the taps. Few are unrolled, so that their loads overlap.
  void loop_over_taps();
  void close_loops();
  // Each declares the input's or the output's coordinates from the others, and gives what must
  // hold for that element to exist.
  std::string find_input();
  std::string find_output();
  // After `find_input`, the offset of the element of `image`, group `batch` and `channel`. The part
  // that follows from the output's position stands apart, so that it can leave a loop.
  std::string input_offset() const;
  // How many taps are not padding, given the output's coordinates, if there is no dilation.
  std::string inputs_in_window() const;

 private:
  // Writes `text` for each axis, with its number in place of each '$'.
  void for_each_axis(const std::string& text);

  KernelWriter& kernel_;
  const Window& window_;
  Dims input_, output_;
};

}  // namespace weft::gpu
