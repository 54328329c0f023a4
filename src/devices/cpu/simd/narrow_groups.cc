// A vector holds several groups of a convolution, and a shuffle spreads one channel over each.

#include "devices/cpu/simd/narrow_groups.h"

#include "devices/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/narrow_groups.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"

#ifndef WEFT_NARROW_GROUPS_ONCE
#define WEFT_NARROW_GROUPS_ONCE
namespace weft::cpu {

// One line of the result.
struct GroupedLine {
  const float *x, *kernel;
  float* y;
  std::span<const int64_t> taps;
  int64_t pixels, step, group, filters;
  Epilogue epilogue;
};

}  // namespace weft::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// The pixels from `first` on, this many at a time and then fewer.
template <int pixels>
void convolve_pixels(const GroupedLine& line, int64_t first) {
  const hn::ScalableTag<float> tag;
  const hn::RebindToSigned<decltype(tag)> ints;
  const auto starts = hn::And(hn::Iota(ints, 0), hn::Set(ints, int(-line.group)));
  for (; first + pixels <= line.pixels; first += pixels) {
    for (int64_t filter = 0; filter < line.filters; filter += int64_t(hn::Lanes(tag))) {
      hn::Vec<decltype(tag)> sums[pixels], x[pixels];
#pragma GCC unroll 8
      for (auto& sum : sums) sum = hn::Zero(tag);
      const float* weights = line.kernel + filter;
      for (const int64_t tap : line.taps) {
#pragma GCC unroll 8
        for (int i = 0; i < pixels; ++i)
          x[i] = hn::LoadU(tag, line.x + (first + i) * line.step + tap + filter);
        for (int channel = 0; channel < line.group; ++channel, weights += line.filters) {
          const auto spread = hn::IndicesFromVec(tag, hn::Add(starts, hn::Set(ints, channel)));
          const auto weight = hn::LoadU(tag, weights);
#pragma GCC unroll 8
          for (int i = 0; i < pixels; ++i)
            sums[i] = hn::MulAdd(hn::TableLookupLanes(x[i], spread), weight, sums[i]);
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < pixels; ++i) {
        const int64_t element = (first + i) * line.filters + filter;
        hn::StoreU(finished(tag, sums[i], line.epilogue, element, filter), tag, line.y + element);
      }
    }
  }
  if constexpr (pixels > 1) convolve_pixels<pixels / 2>(line, first);
}

void convolve_line(const GroupedLine& line) { convolve_pixels<7>(line, 0); }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(convolve_line);

bool has_narrow_groups(const View& kernel, int64_t groups) {
  const int64_t lanes = gemm_kernel(f32).lanes, group = kernel.dims.end()[-2];
  return kernel.dtype != f64 && kernel.dims.back() == groups * group && group < lanes &&
         lanes % group == 0 && kernel.dims.back() % lanes == 0;
}

Kernel compile_narrow_groups(const Site& site, const EpiloguePlan& plan) {
  const View &windows = site.operand(0), &kernel = site.operand(1);
  const std::size_t rank = kernel.dims.size() - 2;
  Dims taps(product(kernel.dims, 0, rank));
  for (int64_t tap = 0; tap < std::ssize(taps); ++tap)
    taps[tap] = offset_of(windows, 2 * rank + 1, tap);
  const int64_t pixels = windows.dims[rank], group = kernel.dims[rank],
                filters = kernel.dims.back();
  const double nanoseconds = 0.02 * double(windows.count()) * double(group);
  return {[=, x = site.address(windows), weights = site.address(kernel), y = site.result_address(),
           epilogue = EpilogueSite(plan, site)](const Frame& frame) {
    const auto convolve = [&](int64_t first, int64_t last, int) {
      for (int64_t line = first; line < last; ++line) {
        const int64_t start = line * pixels * filters;
        HWY_DYNAMIC_DISPATCH(convolve_line)
        ({frame.at<float>(x) + offset_of(windows, rank, line), frame.at<float>(weights),
          frame.at<float>(y) + start, taps, pixels, windows.strides[rank], group, filters,
          advanced(epilogue.in(frame), start, 0)});
      }
    };
    const int threads = threads_for(nanoseconds, frame.threads);
    parallel_for(threads, product(windows.dims, 0, rank), convolve,
                 pieces_for(nanoseconds, threads));
  }};
}

}  // namespace weft::cpu
#endif
