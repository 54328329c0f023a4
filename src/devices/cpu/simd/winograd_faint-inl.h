// Finds the windows that Winograd's rounding would drown, and sums them directly.
// Highway includes this once for each instruction set.

#if defined(WEFT_WINOGRAD_FAINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_WINOGRAD_FAINT_INL_H
#undef WEFT_WINOGRAD_FAINT_INL_H
#else
#define WEFT_WINOGRAD_FAINT_INL_H
#endif

#include <algorithm>
#include <bit>

#include "devices/cpu/simd/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// As integers, the bits of magnitudes keep their order, and NaNs come last.
using BitsTag = hn::RebindToSigned<Tag>;
using Bits = hn::Vec<BitsTag>;

HWY_INLINE Bits largest_bits(const float* values, int64_t count, Bits largest) {
  const auto bits_at = [values](int64_t i) HWY_ATTR {
    return hn::BitCast(BitsTag(), hn::Abs(hn::LoadU(Tag(), values + i)));
  };
  for (int64_t i = 0; i < count - lanes; i += lanes) largest = hn::Max(largest, bits_at(i));
  return count > 0 ? hn::Max(largest, bits_at(count - lanes)) : largest;
}

// A bit for each of a tile's outputs, row by row.
struct Windows {
  unsigned faint = 0;
  // Those of the faint ones that hold only zeros.
  unsigned blank = 0;
};

HWY_INLINE Windows find_faint_windows(const float* images, const Square& in, const Square& out) {
  // A 32nd, and 2^100.
  constexpr std::int32_t faintness = 5 << 23, too_large = (127 + 100) << 23;
  const int64_t channels = in.column_stride;
  const int left = std::max<int64_t>(in.left, 0), right = std::min<int64_t>(in.right, 6);
  Bits all = hn::Zero(BitsTag());
  for (int i = std::max<int64_t>(in.top, 0); i < std::min<int64_t>(in.bottom, 6); ++i) {
    all = hn::Max(
        all, largest_bits(images + in.at(i, left), (right - left) * channels, hn::Zero(BitsTag())));
  }
  const std::int32_t largest = hn::GetLane(hn::MaxOfLanes(BitsTag(), all));
  if (largest == 0) return {};
  if (largest >= too_large) return {0xFFFF};
  const std::int32_t least = std::max(largest - faintness, 0);
  const auto exceeds = [&](int i, int j, std::int32_t bits) HWY_ATTR {
    if (!in.has(i, j)) return false;
    const Bits pixel = largest_bits(images + in.at(i, j), channels, hn::Zero(BitsTag()));
    return !hn::AllFalse(BitsTag(), hn::Gt(pixel, hn::Set(BitsTag(), bits)));
  };
  // Each window has one of the four pixels in the middle.
  if (exceeds(2, 2, least) && exceeds(2, 3, least) && exceeds(3, 2, least) && exceeds(3, 3, least))
    return {};
  std::uint64_t bright = 0, filled = 0;
  for (int pixel = 0; pixel < 36; ++pixel) {
    const bool is_bright = exceeds(pixel / 6, pixel % 6, least);
    bright |= std::uint64_t{is_bright} << pixel;
    filled |= std::uint64_t{is_bright || exceeds(pixel / 6, pixel % 6, 0)} << pixel;
  }
  Windows windows;
  for (int output = 0; output < 16; ++output) {
    const std::uint64_t window = std::uint64_t{0b000111'000111'000111}
                                 << (output / 4 * 6 + output % 4);
    if (!out.has(output / 4, output % 4) || (bright & window)) continue;
    windows.faint |= 1U << output;
    windows.blank |= unsigned{!(filled & window)} << output;
  }
  return windows;
}

// One vector of filters for each of a tile's `windows`, several at a time to keep the sums apart.
HWY_NOINLINE inline void sum_windows(const float* images, const Square& in, unsigned windows,
                                     const float* taps, int64_t filters, V (&results)[16]) {
  constexpr int group = 4;
  const int64_t channels = in.column_stride;
  while (windows) {
    int outputs[group];
    V even[group], odd[group];
    for (int k = 0; k < group; ++k, windows &= windows - 1) {
      // With too few left, the first is summed again.
      outputs[k] = windows ? std::countr_zero(windows) : outputs[0];
      even[k] = odd[k] = hn::Zero(Tag());
    }
    for (int tap = 0; tap < 9; ++tap) {
      const float* pixels[group];
      V before[group];
      bool is_inside[group];
      for (int k = 0; k < group; ++k) {
        const int i = outputs[k] / 4 + tap / 3, j = outputs[k] % 4 + tap % 3;
        is_inside[k] = in.has(i, j);
        pixels[k] = is_inside[k] ? images + in.at(i, j) : images;
        before[k] = hn::Add(even[k], odd[k]);
        even[k] = odd[k] = hn::Zero(Tag());
      }
      const float* row = taps + tap * channels * filters;
      for (int64_t c = 0; c + 1 < channels; c += 2, row += 2 * filters) {
        const V first = hn::LoadU(Tag(), row), second = hn::LoadU(Tag(), row + filters);
#pragma GCC unroll 4
        for (int k = 0; k < group; ++k) {
          even[k] = plus(pixels[k][c], first, even[k]);
          odd[k] = plus(pixels[k][c + 1], second, odd[k]);
        }
      }
      for (int k = 0; k < group; ++k) {
        if (channels % 2 == 1)
          even[k] = plus(pixels[k][channels - 1], hn::LoadU(Tag(), row), even[k]);
        even[k] = is_inside[k] ? hn::Add(even[k], odd[k]) : hn::Zero(Tag());
        odd[k] = before[k];
      }
    }
    for (int k = 0; k < group; ++k) results[outputs[k]] = hn::Add(even[k], odd[k]);
  }
}

inline bool drop_faint_tiles(const TiledImages& input, const Tiling& outputs, const TileRun& run) {
  const int64_t channels = input.tiling.channels;
  TileCursor in(input.tiling, run.first), out(outputs, run.first);
  bool has_dropped = false;
  for (int64_t tile = 0; tile < run.count; ++tile) {
    if (!find_faint_windows(input.pixels, in.next(), out.next()).faint) continue;
    has_dropped = true;
    for (int64_t point = 0; point < winograd_points; ++point)
      std::fill_n(run.points + point * run.point_stride + tile * channels, channels, 0.0F);
  }
  return has_dropped;
}

// One tap's share of a tile: the products of `count` pairs of pixels.
inline void add_products(const float* const* xs, const float* const* dys, int count,
                         int64_t channels, int64_t filters, float* tap) {
  constexpr int rows = 4;
  for (int64_t c = 0; c < channels; c += rows) {
    for (int64_t f = 0, done = 0; f < filters; done = f + lanes, f = next_vector(f, filters)) {
      // With fewer than four channels left, the last is summed again.
      const auto row = [&](int k) { return std::min(c + k, channels - 1); };
      V sums[rows];
      for (int k = 0; k < rows; ++k) sums[k] = hn::LoadU(Tag(), tap + row(k) * filters + f);
      for (int pair = 0; pair < count; ++pair) {
        const V dy = hn::LoadU(Tag(), dys[pair] + f);
#pragma GCC unroll 4
        for (int k = 0; k < rows; ++k) sums[k] = plus(xs[pair][row(k)], dy, sums[k]);
      }
      for (int k = 0; k < rows; ++k) {
        float* const to = tap + row(k) * filters + f;
        hn::StoreU(hn::IfThenElse(hn::FirstN(Tag(), done - f), hn::LoadU(Tag(), to), sums[k]),
                   Tag(), to);
      }
    }
  }
}

inline void add_faint_tiles(const TiledImages& input, const TiledImages& output_gradient,
                            int64_t first, int64_t last, float* taps) {
  const int64_t channels = input.tiling.channels, filters = output_gradient.tiling.channels;
  TileCursor inputs(input.tiling, first), outputs(output_gradient.tiling, first);
  for (int64_t tile = first; tile < last; ++tile) {
    const Square in = inputs.next(), out = outputs.next();
    const Windows windows = find_faint_windows(input.pixels, in, out);
    for (int tap = 0; windows.faint && tap < 9; ++tap) {
      const float *xs[16], *dys[16];
      int count = 0;
      for (int output = 0; output < 16; ++output) {
        const int i = output / 4, j = output % 4;
        if (!out.has(i, j) || !in.has(i + tap / 3, j + tap % 3) || (windows.blank >> output & 1))
          continue;
        xs[count] = input.pixels + in.at(i + tap / 3, j + tap % 3);
        dys[count++] = output_gradient.pixels + out.at(i, j);
      }
      add_products(xs, dys, count, channels, filters, taps + tap * channels * filters);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
