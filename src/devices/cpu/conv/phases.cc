#include "devices/cpu/conv/phases.h"

#include <numeric>

namespace weft::cpu {
namespace {

Phase narrowed(Phase phase, const Window& window, int axis, int64_t start) {
  const int64_t stride = window.strides[axis], dilation = window.dilations[axis];
  const int64_t reach = start + window.pad_before[axis],
                period = stride / std::gcd(stride, dilation);
  int64_t first = 0;
  while (first < window.size[axis] && (reach - first * dilation) % stride != 0) ++first;
  const int64_t count = ceil_div(window.size[axis] - first, period);
  const int64_t last = count > 0 ? first + (count - 1) * period : 0;
  phase.window.size.push_back(count);
  phase.window.strides.push_back(1);
  phase.window.dilations.push_back(count > 1 ? period * dilation / stride : 1);
  phase.window.pad_before.push_back((last * dilation - reach) / stride);

  phase.taps.offset += last * phase.taps.strides[axis];
  phase.taps.dims[axis] = count;
  phase.taps.strides[axis] *= count > 1 ? -period : -1;
  View& positions = phase.positions;
  positions.offset += start * positions.strides[axis + 1];
  positions.dims[axis + 1] = (positions.dims[axis + 1] - start - 1) / stride + 1;
  if (positions.dims[axis + 1] > 1) positions.strides[axis + 1] *= stride;
  return phase;
}

}  // namespace

std::vector<Phase> phases_of(const Window& window, const View& kernel, const View& input_gradient) {
  std::vector<Phase> phases{{{}, kernel, input_gradient}};
  for (int axis = 0; axis < window.rank(); ++axis) {
    std::vector<Phase> finer;
    for (const Phase& phase : phases) {
      for (int64_t start = 0; start < std::min(window.strides[axis], input_gradient.dims[axis + 1]);
           ++start)
        finer.push_back(narrowed(phase, window, axis, start));
    }
    phases = std::move(finer);
  }
  return phases;
}

}  // namespace weft::cpu
