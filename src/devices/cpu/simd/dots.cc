#include "devices/cpu/simd/dots.h"

#include <algorithm>

#include "devices/cpu/strided.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/dots.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// One line by `count` others, which are `stride` apart.
template <int count, class T>
HWY_INLINE void dot_lines(const T* one, const T* others, int64_t stride, int64_t depth, T* out,
                          int64_t out_stride) {
  const hn::CappedTag<T, min_dot_depth> tag;
  constexpr int64_t lanes = hn::MaxLanes(tag);
  const int64_t even = depth / lanes * lanes, block = 128 * lanes;
  hn::Vec<decltype(tag)> totals[count], sums[count];
#pragma GCC unroll 4
  for (auto& total : totals) total = hn::Zero(tag);
  for (int64_t first = 0; first < even; first += block) {
#pragma GCC unroll 4
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (int64_t k = first, end = std::min(first + block, even); k < end; k += lanes) {
      const auto factor = hn::LoadU(tag, one + k);
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i)
        sums[i] = hn::MulAdd(factor, hn::LoadU(tag, others + i * stride + k), sums[i]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) totals[i] = hn::Add(totals[i], sums[i]);
  }
  if (even < depth) {
    // A last vector reads some elements again.
    const auto is_again = hn::FirstN(tag, even + lanes - depth);
    const auto factor = hn::LoadU(tag, one + depth - lanes);
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      const auto other = hn::LoadU(tag, others + i * stride + depth - lanes);
      totals[i] = hn::IfThenElse(is_again, totals[i], hn::MulAdd(factor, other, totals[i]));
    }
  }
  constexpr int together = HWY_MIN(count, lanes);
#pragma GCC unroll 4
  for (int first = 0; first < count; first += together) {
    T each[lanes];
    hn::StoreU(each_combined<Fn::add, together>(tag, totals + first), tag, each);
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i) out[(first + i) * out_stride] = each[i];
  }
}

template <class T>
void dots(const void* one, const void* others, int64_t count, int64_t stride, int64_t depth,
          void* out, int64_t out_stride) {
  const T *line = static_cast<const T*>(one), *next = static_cast<const T*>(others);
  T* to = static_cast<T*>(out);
  for (; count >= 4; count -= 4, next += 4 * stride, to += 4 * out_stride)
    dot_lines<4>(line, next, stride, depth, to, out_stride);
  for (; count > 0; --count, next += stride, to += out_stride)
    dot_lines<1>(line, next, stride, depth, to, out_stride);
}

DotLoop find_dots(DType dtype) { return dtype == f32 ? dots<float> : dots<double>; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_dots);

namespace {

// The rows of the first operand, or the columns of the second.
struct Lines {
  View view;
  Address address;
  int64_t count, stride, out_stride;
};

}  // namespace

DotLoop dot_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_dots)(dtype); }

bool suits_dots(const View& a, const View& b) {
  const int64_t rows = a.dims.end()[-2], depth = a.dims.back(), columns = b.dims.back();
  // The GEMM shares one long sum among threads.
  const bool has_enough = depth <= 1 << 16 || a.count() / depth * columns >= 16;
  return (a.dtype == f32 || a.dtype == f64) && a.strides.back() == 1 && b.strides.end()[-2] == 1 &&
         depth >= min_dot_depth && std::min(rows, columns) <= (depth < 32 ? 2 : 4) && has_enough;
}

Kernel compile_dots(const Site& site) {
  const View &a = site.operand(0), &b = site.operand(1);
  const std::size_t batch_axes = a.dims.size() - 2;
  const int64_t depth = a.dims.back(), bytes = int64_t(size_of(a.dtype));
  Lines few{a, site.address(a), a.dims[batch_axes], a.strides[batch_axes], b.dims.back()};
  Lines many{b, site.address(b), b.dims.back(), b.strides.back(), 1};
  if (few.count > many.count) std::swap(few, many);
  // Each of the few finds a group of the many in the first-level cache.
  const int64_t group = round_up(std::max<int64_t>((few.count > 1 ? 1024 : 4096) / depth, 1), 4);
  const int64_t groups = ceil_div(many.count, group), matrices = product(a.dims, 0, batch_axes);
  const double nanoseconds = 0.06 * double(a.count()) * double(b.dims.back());
  return {[=, target = site.result_address(), dots = dot_loop(a.dtype)](const Frame& frame) {
    const int threads = threads_for(nanoseconds, frame.threads);
    const auto run = [&](int64_t first_task, int64_t last_task, int) {
      for (int64_t task = first_task; task < last_task; ++task) {
        const int64_t matrix = groups == 1 ? task : task / groups;
        const int64_t first = (task - matrix * groups) * group;
        const auto start = [&](const Lines& lines, int64_t line) {
          return frame.at(lines.address) +
                 (offset_of(lines.view, batch_axes, matrix) + line * lines.stride) * bytes;
        };
        const int64_t corner = matrix * few.count * many.count + first * many.out_stride;
        for (int64_t line = 0; line < few.count; ++line)
          dots(start(few, line), start(many, first), std::min(group, many.count - first),
               many.stride, depth, frame.at(target) + (corner + line * few.out_stride) * bytes,
               many.out_stride);
      }
    };
    parallel_for(threads, matrices * groups, run, pieces_for(nanoseconds, threads));
  }};
}

}  // namespace weft::cpu
#endif
