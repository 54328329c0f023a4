// Pooling and its gradients, a vector of channels at a time.

#include <algorithm>
#include <limits>

#include "devices/cpu/conv/geometry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/pool.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef WEFT_POOL_ONCE
#define WEFT_POOL_ONCE
namespace weft::cpu {

struct PoolJob {
  Geometry geometry;
  Pooling pooling;
  bool is_gradient;
  // Whether each input is in exactly one window.
  bool is_partition;
  // For a gradient, `output` is the output's gradient.
  Address input, output, input_gradient;
};

// Does the output rows [first, last), counted through the whole batch. `taps` is scratch memory.
using PoolLoop = void (*)(const PoolJob& job, const Frame& frame, int64_t first, int64_t last,
                          int64_t* taps);

}  // namespace weft::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The part of one window that lies in the input, as offsets from its first element.
struct Taps {
  const int64_t* offsets;
  int64_t count;
};

template <class Tag>
HWY_INLINE auto beats(Tag, hn::Vec<Tag> candidate, hn::Vec<Tag> best) {
  if constexpr (hwy::IsFloat<hn::TFromD<Tag>>()) {
    return hn::AndNot(hn::IsNaN(best), hn::Not(hn::Le(candidate, best)));
  } else {
    return hn::Gt(candidate, best);
  }
}

template <class Tag, class T>
HWY_INLINE void pool_channels(Tag tag, Pooling pooling, Taps taps, const T* x, T* y) {
  auto result = hn::LoadU(tag, x);
  for (int64_t tap = 1; tap < taps.count; ++tap) {
    const auto next = hn::LoadU(tag, x + taps.offsets[tap]);
    result = pooling == Pooling::max ? hn::IfThenElse(beats(tag, next, result), next, result)
                                     : hn::Add(result, next);
  }
  if constexpr (hwy::IsFloat<T>()) {
    if (pooling == Pooling::average) result = hn::Div(result, hn::Set(tag, T(taps.count)));
  }
  hn::StoreU(result, tag, y);
}

template <class Tag, class T>
HWY_INLINE void unpool_channels(Tag tag, const PoolJob& job, Taps taps, const T* x, const T* dy,
                                T* dx) {
  const hn::RebindToSigned<Tag> integers;
  auto gradient = hn::LoadU(tag, dy);
  auto winner = hn::Zero(integers);
  const bool is_max = job.pooling == Pooling::max, overwrites = job.is_partition;
  if (is_max) {
    auto best = hn::LoadU(tag, x);
    for (int64_t tap = 1; tap < taps.count; ++tap) {
      const auto next = hn::LoadU(tag, x + taps.offsets[tap]);
      const auto wins = beats(tag, next, best);
      best = hn::IfThenElse(wins, next, best);
      winner = hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, tap), winner);
    }
  } else if constexpr (hwy::IsFloat<T>()) {
    gradient = hn::Div(gradient, hn::Set(tag, T(taps.count)));
  }
  for (int64_t tap = 0; tap < taps.count; ++tap) {
    T* out = dx + taps.offsets[tap];
    const auto has_won = hn::RebindMask(tag, hn::Eq(winner, hn::Set(integers, is_max ? tap : 0)));
    const auto share = hn::IfThenElseZero(has_won, gradient);
    hn::StoreU(overwrites ? share : hn::Add(share, hn::LoadU(tag, out)), tag, out);
  }
}

struct Span {
  Span(const Slide& axis, int64_t out)
      : first(std::max<int64_t>(axis.position(out, 0), 0)),
        count(std::max<int64_t>(std::min(axis.position(out, axis.size), axis.input) - first, 0)) {}
  int64_t first, count;
};

HWY_NOINLINE Taps list_taps(const Geometry& geometry, int64_t planes, int64_t rows, int64_t columns,
                            int64_t* offsets) {
  int64_t count = 0;
  for (int64_t plane = 0; plane < planes; ++plane) {
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t start = (plane * geometry.axes[1].input + row) * geometry.axes[2].input;
      for (int64_t column = 0; column < columns; ++column)
        offsets[count++] = (start + column) * geometry.channels;
    }
  }
  return {offsets, count};
}

template <class T>
void pool_rows(const PoolJob& shared_job, const Frame& frame, int64_t first, int64_t last,
               int64_t* offsets) {
  const PoolJob job = shared_job;
  const auto& [depth, height, width] = job.geometry.axes;
  const int64_t channels = job.geometry.channels;
  const hn::ScalableTag<T> many;
  const hn::CappedTag<T, 1> one;
  const int64_t lanes = hn::Lanes(many);
  const T* const x = frame.at<T>(job.input);
  T* const dx = frame.at<T>(job.input_gradient);
  T* y = frame.at<T>(job.output) + first * width.output * channels;
  for (int64_t line = first; line < last; ++line) {
    const Span planes(depth, line / height.output % depth.output),
        rows(height, line % height.output);
    const int64_t image = line / height.output / depth.output;
    const int64_t start =
        ((image * depth.input + planes.first) * height.input + rows.first) * width.input;
    Taps taps{};
    for (int64_t out = 0, listed = -1; out < width.output; ++out, y += channels) {
      const Span columns(width, out);
      if (columns.count != listed)
        taps = list_taps(job.geometry, planes.count, rows.count, listed = columns.count, offsets);
      const int64_t in = (start + columns.first) * channels;
      int64_t c = 0;
      if (taps.count == 0) {
        if (!job.is_gradient)
          std::fill_n(y, channels,
                      job.pooling == Pooling::max ? std::numeric_limits<T>::lowest() : 0);
      } else if (job.is_gradient) {
        for (; c + lanes <= channels; c += lanes)
          unpool_channels(many, job, taps, x + in + c, y + c, dx + in + c);
        for (; c < channels; ++c) unpool_channels(one, job, taps, x + in + c, y + c, dx + in + c);
      } else {
        for (; c + lanes <= channels; c += lanes)
          pool_channels(many, job.pooling, taps, x + in + c, y + c);
        // A last vector pools some channels again.
        if (c > 0 && c < channels) {
          c = channels - lanes;
          pool_channels(many, job.pooling, taps, x + in + c, y + c);
          continue;
        }
        for (; c < channels; ++c) pool_channels(one, job.pooling, taps, x + in + c, y + c);
      }
    }
  }
}

PoolLoop find_pool_loop(DType dtype) {
  return dtype == f32 ? pool_rows<float> : dtype == f64 ? pool_rows<double> : pool_rows<int64_t>;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_pool_loop);

Kernel compile(const Pool& pool, const Site& site) {
  const View& input = pool.is_gradient ? site.result() : site.operand(0);
  const View& output = pool.is_gradient ? site.operand(0) : site.result();
  const Geometry geometry(pool.window, input.dims, output.dims);
  const bool is_partition = std::ranges::all_of(geometry.axes, [](const Slide& axis) {
    return axis.size == axis.stride && axis.position(axis.output, 0) >= axis.input;
  });
  const PoolJob job{geometry,
                    pool.pooling,
                    pool.is_gradient,
                    is_partition,
                    site.address(site.instruction.operands.back()),
                    site.address(output),
                    site.address(input)};
  const PoolLoop loop = HWY_DYNAMIC_DISPATCH(find_pool_loop)(input.dtype);
  int64_t taps = 1;
  for (const Slide& axis : geometry.axes) taps *= std::min(axis.size, axis.input);

  // Where windows overlap, only whole images can have their gradients added apart.
  const bool adds = pool.is_gradient && !is_partition;
  const int64_t image_rows = geometry.axes[0].output * geometry.axes[1].output;
  const int64_t unit_rows = adds ? image_rows : 1, units = geometry.batch * image_rows / unit_rows;
  const int64_t image_bytes = input.count() / geometry.batch * int64_t(size_of(input.dtype));
  const double nanoseconds = 0.1 * double(output.count()) * double(taps);
  const auto run = [=](const Frame& frame) {
    parallel_for(threads_for(nanoseconds, frame.threads), units,
                 [&](int64_t first, int64_t last, int thread) {
                   auto* offsets = reinterpret_cast<int64_t*>(frame.scratch_of(thread));
                   if (!adds) return loop(job, frame, first, last, offsets);
                   for (int64_t image = first; image < last; ++image) {
                     std::fill_n(frame.at(job.input_gradient) + image * image_bytes, image_bytes,
                                 std::byte{});
                     loop(job, frame, image * image_rows, (image + 1) * image_rows, offsets);
                   }
                 });
  };
  return {run, 0, taps * sizeof(int64_t)};
}

}  // namespace weft::cpu
#endif
