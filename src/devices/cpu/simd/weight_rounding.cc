#include "devices/cpu/simd/weight_rounding.h"

#include <limits>

#include "program/ir/quantized_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/weight_rounding.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;
using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::ScalableTag<std::int32_t>;
using Floats = hn::Vec<FloatTag>;
using Limits = std::numeric_limits<float>;

constexpr int64_t lanes = hn::MaxLanes(FloatTag()), width = QuantizedProduct::tile;

HWY_INLINE Floats all(float x) { return hn::Set(FloatTag(), x); }
HWY_INLINE Floats at(const float* weights, int64_t input) {
  return hn::LoadU(FloatTag(), weights + input * width);
}

// 0 where it would not be finite.
HWY_INLINE Floats inverse_of(Floats x) {
  return hn::IfThenElseZero(hn::Ge(hn::Abs(x), all(Limits::min())), hn::Div(all(1), x));
}

// Levels run from -half to half - 1.
HWY_INLINE Floats nearest_level(Floats steps, float half) {
  return hn::Round(hn::Min(hn::Max(steps, all(-half)), all(half - 1)));
}

// The nearest number that f16 holds, unless it is too large. A sum with a number 2^13 times as
// large drops the bits that f16 lacks.
HWY_INLINE Floats nearest_half(Floats x) {
  const Floats power = hn::And(x, all(Limits::infinity()));
  const Floats large = hn::Mul(hn::Max(power, all(0x1p-14F)), all(0x1p13F));
  return hn::CopySign(hn::Sub(hn::Add(hn::Abs(x), large), large), x);
}

// Tries putting a group's extreme at, short of and beyond each end of the levels, and fits a scale
// to the levels that each try gives. Returns the one with the least error.
HWY_INLINE Floats best_scale(const float* weights, const float* importance, int64_t count,
                             Floats extreme) {
  constexpr int together = 4;
  constexpr float half = 8;
  constexpr float tries[][together] = {{-8, -7.75, -8.25, -7.5},
                                       {-8.5, -7.25, -8.75, -7},
                                       {-9, -6.75, -9.4, -6.5},
                                       {7, 6.75, 7.25, 6.5},
                                       {7.5, 7.75, 8.1, -10}};
  // In units of the extreme, no square overflows.
  const Floats unit = inverse_of(extreme);
  Floats best = all(-1 / half), most_explained = all(0);
  for (const auto& ends : tries) {
    Floats crosses[together], squares[together];
    for (int t = 0; t < together; ++t) crosses[t] = squares[t] = all(0);
    for (int64_t i = 0; i < count; ++i) {
      const Floats weight = hn::Mul(at(weights, i), unit);
#pragma GCC unroll 4
      for (int t = 0; t < together; ++t) {
        const Floats level = nearest_level(hn::Mul(weight, all(ends[t])), half);
        const Floats weighted = hn::Mul(level, all(importance[i]));
        crosses[t] = hn::MulAdd(weighted, weight, crosses[t]);
        squares[t] = hn::MulAdd(weighted, level, squares[t]);
      }
    }
    for (int t = 0; t < together; ++t) {
      const Floats scale = hn::Mul(crosses[t], inverse_of(squares[t]));
      const Floats explained = hn::Mul(scale, crosses[t]);
      best = hn::IfThenElse(hn::Gt(explained, most_explained), scale, best);
      most_explained = hn::Max(explained, most_explained);
    }
  }
  return hn::Mul(best, extreme);
}

// With 256 levels, no weight is worth clipping. But of a few scales, one happens to put the weights
// that matter nearest to their levels, which takes a third off the error.
HWY_INLINE Floats best_fine_scale(const float* weights, const float* importance, int64_t count,
                                  Floats largest, bool is_half) {
  constexpr int tries = 8;
  Floats scales[tries], inverses[tries], errors[tries];
  for (int t = 0; t < tries; ++t) {
    // The least f16s are so coarse that rounding a scale down would clip the largest.
    scales[t] = hn::MulAdd(largest, all(1.0F / float(127 - t)), all(is_half ? 0x1p-25F : 0));
    if (is_half) scales[t] = nearest_half(scales[t]);
    inverses[t] = inverse_of(scales[t]);
    errors[t] = all(0);
  }
  for (int64_t i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (int t = 0; t < tries; ++t) {
      const Floats steps = hn::Mul(at(weights, i), inverses[t]);
      const Floats error = hn::Sub(steps, hn::Round(steps));
      errors[t] = hn::MulAdd(hn::Mul(error, error), all(importance[i]), errors[t]);
    }
  }
  for (int t = 1; t < tries; ++t) {
    const float coarseness = 127.0F / float(127 - t);
    const Floats error = hn::Mul(errors[t], all(coarseness * coarseness));
    scales[0] = hn::IfThenElse(hn::Lt(error, errors[0]), scales[t], scales[0]);
    errors[0] = hn::Min(error, errors[0]);
  }
  return scales[0];
}

template <int bits>
HWY_INLINE void write_codes(const float* weights, int64_t count, Floats inverse,
                            std::int32_t* codes) {
  constexpr int each = 32 / bits, half = 1 << (bits - 1);
  for (int64_t first = 0; first < count; first += each, codes += width) {
    auto word = hn::Zero(WordTag());
#pragma GCC unroll 8
    for (int i = 0; i < each; ++i) {
      const Floats level = nearest_level(hn::Mul(at(weights, first + i), inverse), half);
      const auto code = hn::ConvertTo(WordTag(), hn::Add(level, all(half)));
      word = hn::Or(word, hn::ShiftLeftSame(code, i % 4 * 8 + i / 4 * 4));
    }
    hn::StoreU(word, WordTag(), codes);
  }
}

template <int bits>
void round_lanes(const TileRounding& tile, int64_t lane) {
  constexpr float half = 1 << (bits - 1);
  Floats largest = all(0), zero_if_finite = all(0);
  for (int64_t g = 0; g < tile.groups; ++g) {
    const int64_t first = g * tile.group;
    float* const weights = tile.weights + first * width + lane;
    for (int64_t i = 0; tile.factors && i < tile.group; ++i) {
      hn::StoreU(hn::Mul(at(weights, i), all(tile.factors[first + i])), FloatTag(),
                 weights + i * width);
    }
    Floats least = all(0), greatest = all(0), zeros = all(0);
    for (int64_t i = 0; i < tile.group; ++i) {
      least = hn::Min(least, at(weights, i));
      greatest = hn::Max(greatest, at(weights, i));
      zeros = hn::Or(zeros, hn::Mul(at(weights, i), all(0)));
    }
    const Floats extreme = hn::IfThenElse(hn::Gt(greatest, hn::Neg(least)), greatest, least);
    largest = hn::Max(largest, hn::Abs(extreme));
    zero_if_finite = hn::Or(zero_if_finite, zeros);

    const float* const importance = tile.importance + first;
    Floats scale = bits == 4 ? best_scale(weights, importance, tile.group, extreme)
                             : best_fine_scale(weights, importance, tile.group, hn::Abs(extreme),
                                               tile.has_half_scales);
    scale = tile.has_half_scales
                ? nearest_half(scale)
                : hn::CopySign(hn::Min(hn::Abs(scale), all(Limits::max() / half)), scale);
    hn::StoreU(scale, FloatTag(), tile.scales + g * width + lane);
    write_codes<bits>(weights, tile.group, inverse_of(scale),
                      tile.codes + first * bits / 32 * width + lane);
  }
  hn::StoreU(hn::Add(largest, zero_if_finite), FloatTag(), tile.largest + lane);
}

void round_all_lanes(const TileRounding& tile) {
  for (int64_t lane = 0; lane < width; lane += lanes)
    tile.bits == 4 ? round_lanes<4>(tile, lane) : round_lanes<8>(tile, lane);
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(round_all_lanes);

void round_tile(const TileRounding& tile) { HWY_DYNAMIC_DISPATCH(round_all_lanes)(tile); }

}  // namespace weft::cpu
#endif
