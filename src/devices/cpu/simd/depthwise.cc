// Convolves each channel on its own: a vector of channels, for a few positions of a row at a time.

#include "devices/cpu/simd/depthwise.h"

#include <algorithm>

#include "devices/cpu/conv/geometry.h"
#include "devices/cpu/conv/phases.h"
#include "devices/cpu/simd/finishing.h"
#include "devices/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/depthwise.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// The taps along one axis that meet the input.
struct TapRange {
  TapRange(const Slide& axis, int64_t out) : first(0), last(axis.size) {
    while (first < last && axis.position(out, first) < 0) ++first;
    while (first < last && axis.position(out, last - 1) >= axis.input) --last;
  }
  int64_t first, last;
};

// Some adjacent outputs that all use the same taps. Pointers are to the first of each.
template <class X>
struct Patch {
  const X* x;
  const float* kernel;
  float* y;
  int64_t element;
  int64_t rows, columns;
  int64_t x_row_step, x_column_step, x_output_step, kernel_row_step, kernel_column_step, y_step,
      channels;
  bool is_plain;
};

// Of floats, of bytes, or of the bits of bf16.
template <class Tag, class X>
HWY_INLINE hn::Vec<Tag> load_pixels(Tag tag, const X* x) {
  const auto stored = hn::LoadU(hn::Rebind<X, Tag>(), x);
  if constexpr (std::is_same_v<X, float>) {
    return stored;
  } else {
    const auto words = hn::PromoteTo(hn::Rebind<int32_t, Tag>(), stored);
    return sizeof(X) == 1 ? hn::ConvertTo(tag, words) : hn::BitCast(tag, hn::ShiftLeft<16>(words));
  }
}

// Several vectors of one output hide the latency as well as several outputs do.
template <int outputs, int vectors, class Tag, class X>
HWY_INLINE void convolve_block(Tag tag, const Patch<X>& p, const Epilogue& epilogue, int64_t c) {
  constexpr int64_t lanes = hn::MaxLanes(Tag());
  hn::Vec<Tag> sums[outputs * vectors];
#pragma GCC unroll 8
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (int64_t i = 0; i < p.rows; ++i) {
    const X* x = p.x + i * p.x_row_step + c;
    const float* kernel = p.kernel + i * p.kernel_row_step + c;
    for (int64_t j = p.columns; j > 0; --j, x += p.x_column_step, kernel += p.kernel_column_step) {
#pragma GCC unroll 8
      for (int s = 0; s < outputs * vectors; ++s) {
        const int64_t lane = s / outputs * lanes;
        sums[s] = hn::MulAdd(hn::LoadU(tag, kernel + lane),
                             load_pixels(tag, x + s % outputs * p.x_output_step + lane), sums[s]);
      }
    }
  }
  if (p.is_plain || !std::is_same_v<X, float>) {
#pragma GCC unroll 8
    for (int s = 0; s < outputs * vectors; ++s)
      hn::StoreU(sums[s], tag, p.y + p.element + s % outputs * p.y_step + c + s / outputs * lanes);
    return;
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) {
    const int64_t channel = c + v * lanes;
    const auto center = epilogue.center ? hn::LoadU(tag, epilogue.center + channel) : hn::Zero(tag);
    const auto scale = epilogue.scale ? hn::LoadU(tag, epilogue.scale + channel) : hn::Set(tag, 1);
    const auto bias = epilogue.bias ? hn::LoadU(tag, epilogue.bias + channel) : hn::Zero(tag);
#pragma GCC unroll 4
    for (int out = 0; out < outputs; ++out) {
      const int64_t element = p.element + out * p.y_step + channel;
      auto sum = hn::MulAdd(hn::Sub(sums[v * outputs + out], center), scale, bias);
      if (epilogue.residual) sum = hn::Add(sum, hn::LoadU(tag, epilogue.residual + element));
      hn::StoreU(clamped(sum, hn::Set(tag, epilogue.lowest), hn::Set(tag, epilogue.highest)), tag,
                 p.y + element);
    }
  }
}

template <int outputs, int vectors, class X>
HWY_NOINLINE void convolve_patch(const Patch<X>& shared_patch, const Epilogue& shared_epilogue) {
  const Patch<X> patch = shared_patch;
  const Epilogue epilogue = shared_epilogue;
  const hn::ScalableTag<float> tag;
  const int64_t lanes = hn::Lanes(tag);
  int64_t c = 0;
  for (; c + vectors * lanes <= patch.channels; c += vectors * lanes)
    convolve_block<outputs, vectors>(tag, patch, epilogue, c);
  for (; c + lanes <= patch.channels; c += lanes)
    convolve_block<outputs, 1>(tag, patch, epilogue, c);
  // A last vector computes some channels again.
  if (c > 0 && c < patch.channels)
    return convolve_block<outputs, 1>(tag, patch, epilogue, patch.channels - lanes);
  for (; c < patch.channels; ++c)
    convolve_block<outputs, 1>(hn::CappedTag<float, 1>(), patch, epilogue, c);
}

// A whole row of outputs of the usual window, for one vector of channels. The weights stay in
// registers, and each input is read once. A row of padding is one vector of zeros.
template <int stride, class X>
HWY_INLINE void slide_along(const Patch<X>& p, const Slide& width, TapRange rows,
                            const Epilogue& epilogue, int64_t c) {
  const hn::ScalableTag<float> tag;
  using Vector = hn::Vec<decltype(tag)>;
  HWY_ALIGN static constexpr float zeros[hn::MaxLanes(tag)] = {};
  Vector weights[3][3];
  static constexpr X no_pixels[hn::MaxLanes(tag)] = {};
  const X* x[3];
  int64_t steps[3];
#pragma GCC unroll 3
  for (int i = 0; i < 3; ++i) {
    const bool is_inside = i >= rows.first && i < rows.last;
    x[i] = is_inside ? p.x + (i - rows.first) * p.x_row_step + c : no_pixels;
    steps[i] = is_inside ? p.x_column_step : 0;
#pragma GCC unroll 3
    for (int j = 0; j < 3; ++j) {
      weights[i][j] = hn::LoadU(
          tag, is_inside ? p.kernel + i * p.kernel_row_step + j * p.kernel_column_step + c : zeros);
    }
  }
  const Vector center = hn::LoadU(tag, epilogue.center ? epilogue.center + c : zeros);
  const Vector scale = epilogue.scale ? hn::LoadU(tag, epilogue.scale + c) : hn::Set(tag, 1);
  const Vector bias = hn::LoadU(tag, epilogue.bias ? epilogue.bias + c : zeros);
  const Vector lowest = hn::Set(tag, epilogue.lowest), highest = hn::Set(tag, epilogue.highest);
  int64_t element = p.element + c;
  const auto finish = [&](Vector sum) HWY_ATTR {
    if constexpr (std::is_same_v<X, float>) {
      sum = hn::MulAdd(hn::Sub(sum, center), scale, bias);
      if (epilogue.residual) sum = hn::Add(sum, hn::LoadU(tag, epilogue.residual + element));
      sum = clamped(sum, lowest, highest);
    }
    hn::StoreU(sum, tag, p.y + element);
    element += p.y_step;
  };
  Vector column[3];
  const auto advance = [&]() HWY_ATTR {
#pragma GCC unroll 3
    for (int i = 0; i < 3; x[i] += steps[i], ++i) column[i] = load_pixels(tag, x[i]);
  };
  const auto with_tap = [&](int j, Vector sum) HWY_ATTR {
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) sum = hn::MulAdd(weights[i][j], column[i], sum);
    return sum;
  };

  // The sums so far of this output, and with a stride of one, of the next.
  Vector sum = hn::Zero(tag), next = sum;
  if (width.pad == 0) {
    advance();
    sum = with_tap(0, sum);
  }
  if constexpr (stride == 1) {
    advance();
    sum = with_tap(1, sum);
    next = with_tap(0, next);
  }
  const int64_t whole = std::min((width.input + width.pad - 3) / stride + 1, width.output);
  for (int64_t out = 0; out < whole; ++out) {
    advance();
    if constexpr (stride == 2) {
      sum = with_tap(1, sum);
      advance();
    }
    finish(with_tap(2, sum));
    sum = with_tap(stride == 1 ? 1 : 0, next);
    if constexpr (stride == 1) next = with_tap(0, hn::Zero(tag));
  }
  if (whole == width.output) return;
  if constexpr (stride == 2) {
    advance();
    sum = with_tap(1, sum);
  }
  finish(sum);
}

bool can_slide(const Geometry& geometry) {
  const Slide& width = geometry.axes[2];
  return geometry.axes[1].size == 3 && width.size == 3 && width.dilation == 1 &&
         width.stride <= 2 && (width.pad == 0 || width.pad == 1) && width.input >= 3 &&
         width.position(width.output - 1, 1) < width.input &&
         geometry.channels >= int64_t(hn::Lanes(hn::ScalableTag<float>()));
}

template <int stride, class X>
HWY_NOINLINE void slide(Patch<X> patch, Slide width, TapRange rows, Epilogue epilogue) {
  const int64_t lanes = hn::Lanes(hn::ScalableTag<float>());
  for (int64_t c = 0; c < patch.channels; c += lanes)
    slide_along<stride>(patch, width, rows, epilogue, std::min(c, patch.channels - lanes));
}

// With fewer channels than lanes, as many adjacent pixels as there are lanes count as one, for
// which this repeats the kernel. Gives that patch.
template <class X>
Patch<X> widened(Patch<X> patch, const Geometry& geometry, const float* taps, float* repeated) {
  const int64_t width = patch.channels * hn::Lanes(hn::ScalableTag<float>());
  const int64_t columns = geometry.axes[2].size;
  for (int64_t tap = 0; tap < geometry.taps(); ++tap) {
    const float* from =
        taps + tap / columns * patch.kernel_row_step + tap % columns * patch.kernel_column_step;
    for (int64_t i = 0; i < width; i += patch.channels)
      std::copy_n(from, patch.channels, repeated + tap * width + i);
  }
  patch.x_output_step = patch.y_step = patch.channels = patch.kernel_column_step = width;
  patch.kernel_row_step = columns * width;
  patch.columns = columns;
  return patch;
}

// The rows [first, last) of the phase's positions, counted through the whole batch. `scratch` is
// null unless pixels may be taken together.
template <class X>
void convolve_rows_of(const Geometry& geometry, const Phase& phase, const X* x, const float* kernel,
                      float* y, const Epilogue& epilogue, int64_t first, int64_t last,
                      float* scratch) {
  const Slide &height = geometry.axes[1], &width = geometry.axes[2];
  const int64_t channels = geometry.channels;
  const Axes& y_strides = phase.positions.strides;
  Patch<X> patch{.y = y,
                 .x_row_step = height.dilation * width.input * channels,
                 .x_column_step = width.dilation * channels,
                 .x_output_step = width.stride * channels,
                 .kernel_row_step = phase.taps.strides[0],
                 .kernel_column_step = phase.taps.strides[1],
                 .y_step = y_strides[2],
                 .channels = channels,
                 .is_plain = epilogue.is_empty()};
  Patch<X> wide = scratch ? widened(patch, geometry, kernel + phase.taps.offset, scratch) : patch;
  const int64_t pixels = wide.channels / channels;
  const bool slides = can_slide(geometry);
  for (int64_t line = first; line < last; ++line) {
    const int64_t image = line / height.output, y_row = line % height.output;
    const TapRange rows(height, y_row);
    const int64_t row = image * height.input + height.position(y_row, rows.first);
    const int64_t start = phase.positions.offset + image * y_strides[0] + y_row * y_strides[1];
    if (slides) {
      patch.x = x + row * width.input * channels;
      patch.kernel = kernel + phase.taps.offset;
      patch.element = start;
      (width.stride == 1 ? slide<1, X> : slide<2, X>)(patch, width, rows, epilogue);
      continue;
    }
    patch.rows = rows.last - rows.first;
    for (int64_t out = 0; out < width.output;) {
      const TapRange columns(width, out);
      patch.columns = columns.last - columns.first;
      patch.x = x + (row * width.input + width.position(out, columns.first)) * channels;
      patch.kernel = kernel + phase.taps.offset + rows.first * patch.kernel_row_step +
                     columns.first * patch.kernel_column_step;
      patch.element = start + out * patch.y_step;
      const auto has_whole = [&](int64_t count) {
        return columns.first == 0 && out + count <= width.output &&
               width.position(out + count - 1, width.size - 1) < width.input;
      };
      if (scratch && has_whole(pixels)) {
        wide.x = patch.x;
        wide.kernel = scratch + rows.first * wide.kernel_row_step;
        wide.element = patch.element;
        wide.rows = patch.rows;
        const bool has_four = has_whole(4 * pixels);
        has_four ? convolve_patch<4, 2>(wide, epilogue) : convolve_patch<1, 4>(wide, epilogue);
        out += has_four ? 4 * pixels : pixels;
        continue;
      }
      const bool has_four = has_whole(4);
      has_four ? convolve_patch<4, 2>(patch, epilogue) : convolve_patch<1, 4>(patch, epilogue);
      out += has_four ? 4 : 1;
    }
  }
}

void convolve_rows(const Geometry& geometry, const Phase& phase, const float* x,
                   const float* kernel, float* y, const Epilogue& epilogue, int64_t first,
                   int64_t last, float* scratch) {
  convolve_rows_of(geometry, phase, x, kernel, y, epilogue, first, last, scratch);
}

// One row's sums, of pixels of any dtype. Those of bytes are exact as floats, and end as i32.
void sum_row(const Geometry& geometry, const Phase& one_row, DType dtype, const void* x,
             const float* kernel, float* sums, int64_t row, float* scratch) {
  const auto sum = [&]<class X>(const X* pixels) HWY_ATTR {
    convolve_rows_of(geometry, one_row, pixels, kernel, sums, {}, row, row + 1, scratch);
  };
  if (dtype == f32) return sum(static_cast<const float*>(x));
  if (dtype == bf16) return sum(static_cast<const uint16_t*>(x));
  sum(static_cast<const uint8_t*>(x));
  const hn::ScalableTag<float> tag;
  const int64_t count = geometry.axes[2].output * geometry.channels;
  for (int64_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto words = hn::NearestInt(hn::LoadU(tag, sums + i));
    hn::StoreU(hn::BitCast(tag, words), tag, sums + i);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(convolve_rows);
HWY_EXPORT(sum_row);

namespace {

View dense_like(const View& view) { return dense_view(0, f32, view.dims); }

// For the kernel, repeated. Nothing unless pixels are taken together.
std::size_t joining_bytes(const Geometry& geometry, const Phase& phase, const EpiloguePlan& plan) {
  const int64_t lanes = gemm_kernel(f32).lanes;
  const bool joins_pixels = geometry.channels < lanes && plan.is_empty() &&
                            geometry.axes[2].stride == 1 &&
                            phase.positions.strides[2] == geometry.channels;
  return joins_pixels ? geometry.taps() * geometry.channels * lanes * sizeof(float) : 0;
}

double nanoseconds_for(const Geometry& geometry, const Phase& phase) {
  return 0.04 * double(phase.positions.count()) * double(std::max<int64_t>(geometry.taps(), 4));
}

// With narrow pixels or an epilogue that casts, each row's sums wait in the cache to be finished.
Kernel compile_with_casts(Phase phase, const Site& site, const EpiloguePlan& plan) {
  const Geometry geometry(phase.window, site.operand(0).dims, phase.positions.dims);
  const DType dtype = site.operand(0).dtype;
  const int64_t width = geometry.axes[2].output, length = width * geometry.channels;
  const auto result_bytes = int64_t(size_of(site.result().dtype));
  const std::size_t sums_bytes = whole_lines(length * sizeof(float)),
                    joining = joining_bytes(geometry, phase, plan);
  phase.positions.strides[0] = phase.positions.strides[1] = 0;
  const Address x = site.operand_address(0), kernel = site.operand_address(1),
                y = site.result_address();
  const auto run = [=, epilogue = EpilogueSite(plan, site)](const Frame& frame) {
    const Epilogue whole = epilogue.in(frame);
    const int64_t columns = whole.is_empty() ? length : geometry.channels;
    const auto convolve = [&](int64_t first, int64_t last, int thread) {
      auto* const sums = reinterpret_cast<float*>(frame.scratch_of(thread));
      for (int64_t row = first; row < last; ++row) {
        HWY_DYNAMIC_DISPATCH(sum_row)
        (geometry, phase, dtype, frame.at(x), frame.at<float>(kernel), sums, row,
         joining ? sums + sums_bytes / sizeof(float) : nullptr);
        finish_sums({dtype == u8 ? i32 : f32, length / columns, columns, sums, columns, nullptr, 0,
                     frame.at(y) + row * length * result_bytes, columns,
                     advanced(whole, row * length, 0)});
      }
    };
    const double nanoseconds = nanoseconds_for(geometry, phase);
    const int threads = threads_for(nanoseconds, frame.threads);
    parallel_for(threads, geometry.batch * geometry.axes[1].output, convolve,
                 pieces_for(nanoseconds, threads));
  };
  return {run, 0, sums_bytes + joining};
}

Kernel compile_phases(const std::vector<Phase>& phases, const Site& site,
                      const EpiloguePlan& plan) {
  std::vector<Geometry> geometries;
  int64_t lines = 0;
  double nanoseconds = 0;
  for (const Phase& phase : phases) {
    const Geometry& geometry =
        geometries.emplace_back(phase.window, site.operand(0).dims, phase.positions.dims);
    lines = std::max(lines, geometry.batch * geometry.axes[1].output);
    nanoseconds += nanoseconds_for(geometry, phase);
  }
  const Address x = site.operand_address(0), kernel = site.operand_address(1),
                y = site.result_address();
  const std::size_t joining =
      phases.size() == 1 ? joining_bytes(geometries[0], phases[0], plan) : 0;
  const auto run = [=, epilogue = EpilogueSite(plan, site)](const Frame& frame) {
    const auto convolve = [&](int64_t first, int64_t last, int thread) {
      // Phases take turns, while the rows that they share are in the cache.
      const int64_t turn = phases.size() == 1 ? last - first : 4;
      for (; first < last; first += turn) {
        for (std::size_t i = 0; i < phases.size(); ++i) {
          const int64_t own = geometries[i].batch * geometries[i].axes[1].output;
          HWY_DYNAMIC_DISPATCH(convolve_rows)
          (geometries[i], phases[i], frame.at<float>(x), frame.at<float>(kernel),
           frame.at<float>(y), epilogue.in(frame), own * first / lines,
           own * std::min(first + turn, last) / lines,
           joining ? reinterpret_cast<float*>(frame.scratch_of(thread)) : nullptr);
        }
      }
    };
    const int threads = threads_for(nanoseconds, frame.threads);
    parallel_for(threads, lines, convolve, pieces_for(nanoseconds, threads));
  };
  return {run, 0, joining};
}

}  // namespace

Kernel compile_depthwise(const Window& window, const Site& site, const EpiloguePlan& epilogue) {
  const Phase phase{window, dense_like(site.operand(1)), dense_like(site.result())};
  return site.operand(0).dtype != f32 || epilogue.casts ? compile_with_casts(phase, site, epilogue)
                                                        : compile_phases({phase}, site, epilogue);
}

Kernel compile_depthwise_input_gradient(const Window& window, const Site& site,
                                        const EpiloguePlan& epilogue) {
  return compile_phases(phases_of(window, dense_like(site.operand(1)), dense_like(site.result())),
                        site, epilogue);
}

}  // namespace weft::cpu
#endif
