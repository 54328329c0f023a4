#include "devices/cpu/conv/folding.h"

#include <algorithm>

#include "devices/cpu/conv/geometry.h"

namespace weft::cpu {
namespace {

// The window whose tap lies at `position`, or -1.
int64_t window_at(const Slide& axis, int64_t position, int64_t tap) {
  const int64_t start = position - axis.position(0, tap), out = start / axis.stride;
  return start >= 0 && start % axis.stride == 0 && out < axis.output ? out : -1;
}

// One row of taps of each window of a row.
template <class T>
void fold_row(const Slide& width, int64_t channels, const T* taps, int64_t window_step, T* line) {
  const int64_t run = width.dilation == 1 ? width.size : 1;
  for (int64_t tap = 0; tap < width.size; tap += run) {
    for (int64_t out = 0; out < width.output; ++out) {
      const int64_t start = width.position(out, tap), first = std::max<int64_t>(start, 0);
      const int64_t count = (std::min(start + run, width.input) - first) * channels;
      if (count <= 0) continue;
      const T* const from = taps + out * window_step + (tap + first - start) * channels;
      T* const to = line + first * channels;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) to[i] += from[i];
    }
  }
}

template <class T>
void fold_lines(const Geometry& geometry, const std::byte* windows, std::byte* images,
                int64_t first, int64_t last) {
  const auto& [depth, height, width] = geometry.axes;
  const int64_t length = width.input * geometry.channels;
  for (int64_t line = first; line < last; ++line) {
    T* const to = reinterpret_cast<T*>(images) + line * length;
    std::fill_n(to, length, 0);
    const int64_t sheet = line / height.input;
    for (int64_t tap = 0; tap < depth.size * height.size; ++tap) {
      const int64_t plane = window_at(depth, sheet % depth.input, tap / height.size);
      const int64_t row = window_at(height, line % height.input, tap % height.size);
      if (plane < 0 || row < 0) continue;
      const int64_t window =
          ((sheet / depth.input * depth.output + plane) * height.output + row) * width.output;
      fold_row(width, geometry.channels,
               reinterpret_cast<const T*>(windows) + window * geometry.filters +
                   tap * width.size * geometry.channels,
               geometry.filters, to);
    }
  }
}

}  // namespace

Kernel compile_folding(const Window& window, const Site& site) {
  const Geometry geometry(window, site.result().dims, site.operand(0).dims);
  const Address source = site.operand_address(0), target = site.result_address();
  const auto fold = site.result().dtype == f32 ? fold_lines<float> : fold_lines<double>;
  const double nanoseconds = 0.5 * double(site.operand(0).count());
  return {[=](const Frame& frame) {
    parallel_for(threads_for(nanoseconds, frame.threads),
                 geometry.batch * geometry.axes[0].input * geometry.axes[1].input,
                 [&](int64_t first, int64_t last, int) {
                   fold(geometry, frame.at(source), frame.at(target), first, last);
                 });
  }};
}

}  // namespace weft::cpu
