// The gradient of a depthwise convolution's kernel: a few taps of a vector of channels, along a
// row.

#include <algorithm>

#include "devices/cpu/conv/geometry.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/simd/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/depthwise_gradient.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// One row of the images, of the output's gradient, and of the taps between them.
struct Rows {
  const float *x, *dy;
  float* taps;
  const Slide& width;
  int64_t channels;
};

// Where neighbouring outputs read the same pixels, each is loaded once.
template <int taps, int vectors, class Tag>
HWY_INLINE void slide(Tag tag, const float* x, const float* dy, int64_t channels, int64_t count,
                      hn::Vec<Tag>* sums) {
  constexpr int64_t lanes = hn::MaxLanes(Tag());
  hn::Vec<Tag> window[taps * vectors];
#pragma GCC unroll 12
  for (int s = vectors; s < taps * vectors; ++s)
    window[s] = hn::LoadU(tag, x + (s / vectors - 1) * channels + s % vectors * lanes);
  x += (taps - 1) * channels;
#pragma GCC unroll 3
  for (; count > 0; --count, x += channels, dy += channels) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const auto factor = hn::LoadU(tag, dy + v * lanes);
#pragma GCC unroll 3
      for (int s = v; s < taps * vectors; s += vectors) {
        window[s] =
            s + vectors < taps * vectors ? window[s + vectors] : hn::LoadU(tag, x + v * lanes);
        sums[s] = hn::MulAdd(window[s], factor, sums[s]);
      }
    }
  }
}

template <int taps, int vectors, class Tag>
HWY_INLINE void add_taps(Tag tag, const Rows& rows, int64_t first_tap, int64_t c) {
  constexpr int64_t lanes = hn::MaxLanes(Tag());
  const Slide width = rows.width;
  const int64_t channels = rows.channels;
  hn::Vec<Tag> sums[taps * vectors];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (int64_t out = 0; out < width.output; ++out) {
    const int64_t start = width.position(out, first_tap);
    if (const int64_t count = std::min(width.output - out, width.input - start - taps + 1);
        width.stride == 1 && width.dilation == 1 && start >= 0 && count > 0) {
      slide<taps, vectors>(tag, rows.x + start * channels + c, rows.dy + out * channels + c,
                           channels, count, sums);
      out += count - 1;
      continue;
    }
    hn::Vec<Tag> dy[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v)
      dy[v] = hn::LoadU(tag, rows.dy + out * channels + c + v * lanes);
#pragma GCC unroll 3
    for (int j = 0; j < taps; ++j) {
      const int64_t column = width.position(out, first_tap + j);
      if (!width.contains(column)) continue;
      const float* x = rows.x + column * channels + c;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        sums[j * vectors + v] =
            hn::MulAdd(hn::LoadU(tag, x + v * lanes), dy[v], sums[j * vectors + v]);
    }
  }
#pragma GCC unroll 12
  for (int s = 0; s < taps * vectors; ++s) {
    float* const total = rows.taps + (first_tap + s / vectors) * channels + c + s % vectors * lanes;
    hn::StoreU(hn::Add(hn::LoadU(tag, total), sums[s]), tag, total);
  }
}

template <int taps>
HWY_NOINLINE void add_all_channels(const Rows& rows, int64_t first_tap) {
  constexpr int vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
  const hn::ScalableTag<float> tag;
  const int64_t lanes = hn::Lanes(tag);
  int64_t c = 0;
  for (; c + vectors * lanes <= rows.channels; c += vectors * lanes)
    add_taps<taps, vectors>(tag, rows, first_tap, c);
  for (; c + lanes <= rows.channels; c += lanes) add_taps<taps, 1>(tag, rows, first_tap, c);
  for (; c + 4 <= rows.channels && lanes > 4; c += 4)
    add_taps<taps, 1>(hn::CappedTag<float, 4>(), rows, first_tap, c);
  for (; c < rows.channels; ++c) add_taps<taps, 1>(hn::CappedTag<float, 1>(), rows, first_tap, c);
}

// Adds the share of the output's rows [first, last), counted through the whole batch.
void add_rows(const Geometry& geometry, const float* x, const float* dy, float* kernel,
              int64_t first, int64_t last) {
  const Slide &height = geometry.axes[1], &width = geometry.axes[2];
  const int64_t channels = geometry.channels;
  for (int64_t line = first; line < last; ++line) {
    for (int64_t i = 0; i < height.size; ++i) {
      const int64_t row = height.position(line % height.output, i);
      if (!height.contains(row)) continue;
      const Rows rows{x + (line / height.output * height.input + row) * width.input * channels,
                      dy + line * width.output * channels, kernel + i * width.size * channels,
                      width, channels};
      int64_t j = 0;
      for (; j + 3 <= width.size; j += 3) add_all_channels<3>(rows, j);
      if (width.size - j == 2) add_all_channels<2>(rows, j);
      if (width.size - j == 1) add_all_channels<1>(rows, j);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(add_rows);

Kernel compile_depthwise_kernel_gradient(const Window& window, const Site& site) {
  const Geometry geometry(window, site.operand(0).dims, site.operand(1).dims);
  const Address x = site.operand_address(0), dy = site.operand_address(1),
                kernel = site.result_address();
  const int64_t lines = geometry.batch * geometry.axes[1].output, count = site.result().count();
  const double nanoseconds = 0.05 * double(site.operand(1).count()) * double(geometry.taps());
  const int threads = threads_for(nanoseconds, site.threads);
  // Each part of the rows is summed apart, and then the parts.
  const int64_t parts = std::min<int64_t>(lines, threads * pieces_for(nanoseconds, threads));
  const auto run = [=](const Frame& frame) {
    const auto sums_of = [&](int64_t part) {
      return part == 0 ? frame.at<float>(kernel)
                       : reinterpret_cast<float*>(frame.shared_scratch) + (part - 1) * count;
    };
    const auto sum_parts = [&](int64_t first, int64_t last, int) {
      for (int64_t part = first; part < last; ++part) {
        std::fill_n(sums_of(part), count, 0.0F);
        HWY_DYNAMIC_DISPATCH(add_rows)
        (geometry, frame.at<float>(x), frame.at<float>(dy), sums_of(part), lines * part / parts,
         lines * (part + 1) / parts);
      }
    };
    parallel_for(threads, parts, sum_parts, parts);
    for (int64_t part = 1; part < parts; ++part)
      exact_loops(Fn::add, f32).apply({{sums_of(0), sums_of(part)}, sums_of(0), count});
  };
  return {run, (parts - 1) * count * sizeof(float)};
}

}  // namespace weft::cpu
#endif
