// Pooling and its gradients, a vector of channels at a time.

#include <algorithm>
#include <limits>

#include "devices/cpu/conv/geometry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/pool.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

#ifndef WEFT_POOL_ONCE
#define WEFT_POOL_ONCE
namespace weft::cpu {

struct PoolJob {
  Geometry geometry;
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

// Windows side by side, with the same taps. For a gradient, `y` is the output's.
template <class T>
struct Run {
  Run advanced(int64_t in, int64_t out) const {
    return {taps, x + in, y + out, dx + in, overwrites};
  }

  Taps taps;
  const T* x;
  T *y, *dx;
  bool overwrites;
};

// `count` vectors, which are these steps apart in the input and the output. If they are ragged,
// they end where the output's step does.
template <Pooling pooling, int count, bool is_ragged = false, class Tag, class T>
HWY_INLINE void pool_vectors(Tag tag, Run<T> run, int64_t x_step, int64_t y_step) {
  const auto inside = hn::FirstN(tag, is_ragged ? y_step : 1);
  const auto load = [&](const T* x) HWY_ATTR {
    return is_ragged ? hn::MaskedLoad(inside, tag, x) : hn::LoadU(tag, x);
  };
  constexpr Fn combine = pooling == Pooling::max ? Fn::max : Fn::add;
  hn::Vec<Tag> results[count];
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) results[i] = load(run.x + i * x_step);
  for (int64_t tap = 1; tap < run.taps.count; ++tap) {
    const T* const x = run.x + run.taps.offsets[tap];
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i)
      results[i] = combined<combine>(results[i], load(x + i * x_step));
  }
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    if constexpr (pooling == Pooling::average)
      results[i] = hn::Div(results[i], hn::Set(tag, T(run.taps.count)));
    is_ragged ? hn::BlendedStore(results[i], inside, tag, run.y + i * y_step)
              : hn::StoreU(results[i], tag, run.y + i * y_step);
  }
}

template <Pooling pooling, int count, class Tag, class T>
HWY_INLINE void unpool_vectors(Tag tag, Run<T> run, int64_t x_step, int64_t y_step) {
  const hn::RebindToSigned<Tag> integers;
  hn::Vec<Tag> gradients[count], best[count];
  hn::Vec<decltype(integers)> winners[count];
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    gradients[i] = hn::LoadU(tag, run.y + i * y_step);
    winners[i] = hn::Zero(integers);
    if constexpr (pooling == Pooling::max) best[i] = hn::LoadU(tag, run.x + i * x_step);
    if constexpr (pooling == Pooling::average)
      gradients[i] = hn::Div(gradients[i], hn::Set(tag, T(run.taps.count)));
  }
  for (int64_t tap = 1; pooling == Pooling::max && tap < run.taps.count; ++tap) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      const auto next = hn::LoadU(tag, run.x + run.taps.offsets[tap] + i * x_step);
      const auto wins = beats(tag, next, best[i]);
      best[i] = hn::IfThenElse(wins, next, best[i]);
      winners[i] =
          hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, tap), winners[i]);
    }
  }
  for (int64_t tap = 0; tap < run.taps.count; ++tap) {
    T* out = run.dx + run.taps.offsets[tap];
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i, out += x_step) {
      const auto has_won = hn::RebindMask(tag, hn::Eq(winners[i], hn::Set(integers, tap)));
      const auto share =
          pooling == Pooling::max ? hn::IfThenElseZero(has_won, gradients[i]) : gradients[i];
      hn::StoreU(run.overwrites ? share : hn::Add(share, hn::LoadU(tag, out)), tag, out);
    }
  }
}

// The elements [done, width) of each window, with vectors of this tag and then shorter ones.
template <Pooling pooling, bool is_gradient, class Tag, class T>
void pool_run(Tag tag, Run<T> run, int64_t windows, int64_t x_step, int64_t width, int64_t done) {
  constexpr int64_t n = hn::MaxLanes(Tag());
  const auto vectors = [&]<int count>(int64_t window, int64_t in, int64_t out) HWY_ATTR {
    const Run<T> part = run.advanced(window * x_step + done, window * width + done);
    if constexpr (is_gradient) unpool_vectors<pooling, count>(tag, part, in, out);
    if constexpr (!is_gradient) pool_vectors<pooling, count>(tag, part, in, out);
  };
  for (; done + 4 * n <= width; done += 4 * n) {
    for (int64_t i = 0; i < windows; ++i) vectors.template operator()<4>(i, n, n);
  }
  for (; done + n <= width; done += n) {
    int64_t i = 0;
    for (; i + 4 <= windows; i += 4) vectors.template operator()<4>(i, x_step, width);
    for (; i < windows; ++i) vectors.template operator()<1>(i, 0, 0);
  }
  if (done == width) return;
  // A last vector pools some elements again.
  if (!is_gradient && width > n)
    return pool_run<pooling, is_gradient>(tag, run, windows, x_step, width, width - n);
  if constexpr (has_masks && !is_gradient) {
    if (2 * width <= n && n > 4)
      return pool_run<pooling, false>(hn::CappedTag<T, HWY_MAX(n / 2, 4)>(), run, windows, x_step,
                                      width, 0);
    int64_t i = 0;
    for (; i + 4 <= windows; i += 4)
      pool_vectors<pooling, 4, true>(tag, run.advanced(i * x_step, i * width), x_step, width);
    for (; i < windows; ++i)
      pool_vectors<pooling, 1, true>(tag, run.advanced(i * x_step, i * width), x_step, width);
  } else if constexpr (n > 1) {
    pool_run<pooling, is_gradient>(HalfOf<Tag>(), run, windows, x_step, width, done);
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

template <class T, Pooling pooling, bool is_gradient>
void pool_rows(const PoolJob& shared_job, const Frame& frame, int64_t first, int64_t last,
               int64_t* offsets) {
  const PoolJob job = shared_job;
  const auto& [depth, height, width] = job.geometry.axes;
  const int64_t channels = job.geometry.channels;
  const T* const x = frame.at<T>(job.input);
  T* const dx = frame.at<T>(job.input_gradient);
  T* y = frame.at<T>(job.output) + first * width.output * channels;
  for (int64_t line = first; line < last; ++line) {
    const Span planes(depth, line / height.output % depth.output),
        rows(height, line % height.output);
    const int64_t image = line / height.output / depth.output;
    const int64_t start =
        ((image * depth.input + planes.first) * height.input + rows.first) * width.input;
    for (int64_t out = 0, count = 0; out < width.output; out += count, y += count * channels) {
      const Span columns(width, out);
      count = columns.count < width.size
                  ? 1
                  : std::min((width.input - columns.first - width.size) / width.stride + 1,
                             width.output - out);
      const Taps taps = list_taps(job.geometry, planes.count, rows.count, columns.count, offsets);
      const int64_t in = (start + columns.first) * channels;
      const Run<T> run{taps, x + in, y, dx + in, job.is_partition};
      if (taps.count == 0) {
        if (!is_gradient)
          std::fill_n(y, count * channels,
                      pooling == Pooling::max ? std::numeric_limits<T>::lowest() : 0);
      } else if (width.stride == 1) {
        // Neighbours are then as one window of more channels.
        pool_run<pooling, is_gradient>(hn::ScalableTag<T>(), run, 1, 0, count * channels, 0);
      } else {
        pool_run<pooling, is_gradient>(hn::ScalableTag<T>(), run, count, width.stride * channels,
                                       channels, 0);
      }
    }
  }
}

template <class T, Pooling pooling>
PoolLoop loop_of(const Pool& pool) {
  return pool.is_gradient ? pool_rows<T, pooling, true> : pool_rows<T, pooling, false>;
}

PoolLoop find_pool_loop(const Pool& pool, DType dtype) {
  using enum Pooling;
  if (pool.pooling == average)
    return dtype == f32 ? loop_of<float, average>(pool) : loop_of<double, average>(pool);
  if (dtype == u8) return pool_rows<std::uint8_t, max, false>;
  if (dtype == i8) return pool_rows<std::int8_t, max, false>;
  if (dtype == i64) return loop_of<int64_t, max>(pool);
  return dtype == f32 ? loop_of<float, max>(pool) : loop_of<double, max>(pool);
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
  const PoolJob job{geometry, is_partition, site.address(site.instruction.operands.back()),
                    site.address(output), site.address(input)};
  const PoolLoop loop = HWY_DYNAMIC_DISPATCH(find_pool_loop)(pool, input.dtype);
  int64_t taps = 1;
  for (const Slide& axis : geometry.axes) taps *= std::min(axis.size, axis.input);

  // Where windows overlap, only whole images can have their gradients added apart.
  const bool adds = pool.is_gradient && !is_partition;
  const int64_t image_rows = geometry.axes[0].output * geometry.axes[1].output;
  const int64_t unit_rows = adds ? image_rows : 1, units = geometry.batch * image_rows / unit_rows;
  const int64_t image_bytes = input.count() / geometry.batch * int64_t(size_of(input.dtype));
  const double nanoseconds = 0.025 * double(size_of(input.dtype)) * double(output.count() * taps);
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
