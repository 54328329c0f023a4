#include "devices/cpu/simd/score_tiles.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/score_tiles.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/float_math-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr FloatTag tag;
constexpr int64_t lanes = hn::MaxLanes(tag), width = ScoreTile::width;
constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats load(const float* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store(Floats x, float* to) { hn::StoreU(x, tag, to); }

// A minimax fit of 2^x on [0, 1], within 1e-7.
HWY_INLINE Floats two_to_fraction(Floats x) {
  return polynomial(x, 1, 0.693151312f, 0.24016445f, 0.0557999139f, 0.00901702925f, 0.00186713057f);
}

// For x up to about zero. It has half the steps of `exp`, and an error that grows with -x, where
// the result no longer counts beside the softmax's greatest.
HWY_INLINE Floats decay(Floats x) {
  const Floats power = hn::Mul(x, all(1.44269504f));
#if HWY_TARGET <= HWY_AVX3
  const Floats fraction{_mm512_reduce_ps(power.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  return Floats{_mm512_maskz_scalef_ps(0xFFFF, two_to_fraction(fraction).raw, power.raw)};
#else
  const Floats bounded = hn::IfThenElse(hn::Lt(power, all(-127)), all(-127), power);
  const Floats whole = hn::Floor(bounded);
  return hn::Mul(two_to_fraction(hn::Sub(bounded, whole)),
                 power_of_two(hn::ConvertTo(IntTag(), whole)));
#endif
}

HWY_INLINE Floats shift_for(Floats greatest) {
  return hn::IfThenZeroElse(hn::Eq(greatest, all(-infinity)), greatest);
}

template <class Element, class Function>
HWY_INLINE void change_cells(ScoreTile tile, Patch patch, Function changed) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    float* const cells = tile.cells + row * width;
    const Element* const others = static_cast<const Element*>(patch.start) + row * patch.row_stride;
    if (patch.repeats) {
      const Element other = *others;
#pragma omp simd
      for (int64_t i = 0; i < tile.columns; ++i) cells[i] = changed(cells[i], other);
    } else {
#pragma omp simd
      for (int64_t i = 0; i < tile.columns; ++i) cells[i] = changed(cells[i], others[i]);
    }
  }
}

void add(ScoreTile tile, Patch terms) {
  change_cells<float>(tile, terms, [](float x, float y) HWY_ATTR { return x + y; });
}

void multiply(ScoreTile tile, Patch factors) {
  change_cells<float>(tile, factors, [](float x, float y) HWY_ATTR { return x * y; });
}

void select(ScoreTile tile, Patch mask, float fill) {
  change_cells<std::uint8_t>(tile, mask,
                             [fill](float x, std::uint8_t y) HWY_ATTR { return y ? x : fill; });
}

void draw(void* words, int64_t count, float dropout) {
  auto* const cells = static_cast<float*>(words);
  for (int64_t i = 0; i < count; i += lanes) {
    const auto bits = hn::And(hn::BitCast(IntTag(), load(cells + i)), hn::Set(IntTag(), 0x7fffff));
    const Floats uniform = hn::Mul(hn::ConvertTo(tag, bits), all(0x1p-23f));
    store(hn::IfThenZeroElse(hn::Lt(uniform, all(dropout)), all(1 / (1 - dropout))), cells + i);
  }
}

Running exponentiate_row(float* scores, int64_t count) {
  store(all(-infinity), scores + count);
  Floats greatest = all(-infinity), total = all(0);
  for (int64_t i = 0; i < count; i += lanes) greatest = hn::Max(greatest, load(scores + i));
  greatest = hn::MaxOfLanes(tag, greatest);
  const Floats shift = shift_for(greatest);
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats weight = decay(hn::Sub(load(scores + i), shift));
    store(weight, scores + i);
    total = hn::Add(total, weight);
  }
  return {hn::GetLane(greatest), hn::GetLane(hn::SumOfLanes(tag, total))};
}

// Several vectors side by side hide the latency of each one's maximum and sum.
template <int vectors>
HWY_INLINE void exponentiate_vectors(ScoreTile scores, float* greatest, float* totals,
                                     ScoreTile sums, int64_t column) {
  Floats shift[vectors], total[vectors], rescale[vectors];
  float* const first = scores.cells + column;
  float* const end = first + scores.rows * width;
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) shift[v] = load(greatest + column + v * lanes);
  for (const float* row = first; row != end; row += width) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) shift[v] = hn::Max(shift[v], load(row + v * lanes));
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) {
    const Floats old = load(greatest + column + v * lanes);
    store(shift[v], greatest + column + v * lanes);
    shift[v] = shift_for(shift[v]);
    rescale[v] = decay(hn::Sub(old, shift[v]));
    total[v] = all(0);
  }
  for (float* row = first; row != end; row += width) {
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      const Floats weight = decay(hn::Sub(load(row + v * lanes), shift[v]));
      store(weight, row + v * lanes);
      total[v] = hn::Add(total[v], weight);
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < vectors; ++v) {
    float* const kept = totals + column + v * lanes;
    store(hn::MulAdd(load(kept), rescale[v], total[v]), kept);
    for (int64_t row = 0; row < sums.rows; ++row) {
      float* const sum = sums.cells + row * width + column + v * lanes;
      store(hn::Mul(load(sum), rescale[v]), sum);
    }
  }
}

void exponentiate_columns(ScoreTile scores, float* greatest, float* totals, ScoreTile sums) {
  int64_t column = 0;
  for (; column + 3 * lanes < scores.columns; column += 4 * lanes)
    exponentiate_vectors<4>(scores, greatest, totals, sums, column);
  for (; column < scores.columns; column += lanes)
    exponentiate_vectors<1>(scores, greatest, totals, sums, column);
}

void column_dots(ScoreTile a, const float* b, float* dots) {
  for (int64_t column = 0; column < a.columns; column += lanes) {
    Floats dot = all(0);
    for (int64_t cell = column; cell < a.rows * width; cell += width)
      dot = hn::MulAdd(load(a.cells + cell), load(b + cell), dot);
    store(dot, dots + column);
  }
}

void differentiate(ScoreTile scores, float* gradients, const float* shifts, const float* inverses,
                   const float* means) {
  for (int64_t column = 0; column < scores.columns; column += lanes) {
    const Floats shift = load(shifts + column), inverse = load(inverses + column),
                 mean = load(means + column);
    for (int64_t cell = column; cell < scores.rows * width; cell += width) {
      const Floats weight = hn::Mul(decay(hn::Sub(load(scores.cells + cell), shift)), inverse);
      store(weight, scores.cells + cell);
      store(hn::Mul(weight, hn::Sub(load(gradients + cell), mean)), gradients + cell);
    }
  }
}

// Ties go away from zero. A NaN that comes of arithmetic stays one.
HWY_INLINE Floats paired(Floats first, Floats second) {
  const hn::RebindToUnsigned<FloatTag> word_tag;
  const auto rounded = [&](Floats x) HWY_ATTR {
    const auto bits = hn::BitCast(word_tag, x);
    return hn::IfThenElse(hn::RebindMask(word_tag, hn::Eq(x, x)),
                          hn::Add(bits, hn::Set(word_tag, 0x8000)), bits);
  };
  return hn::BitCast(tag, hn::OrAnd(hn::ShiftRight<16>(rounded(first)), rounded(second),
                                    hn::Set(word_tag, 0xffff0000)));
}

void pair_rows(FloatRows from, float* words, int64_t stride) {
  for (int64_t row = 0; row < from.rows; row += 2, words += stride) {
    const float* const first = from.start + row * from.stride;
    for (int64_t i = 0; i < from.columns; i += lanes)
      store(paired(load(first + i), row + 1 < from.rows ? load(first + from.stride + i) : all(0)),
            words + i);
  }
}

void pair_columns(FloatRows from, float* words, int64_t stride) {
  for (int64_t row = 0; row < from.rows; ++row, words += stride) {
    const float* const line = from.start + row * from.stride;
    for (int64_t i = 0; i < from.columns; i += 2 * lanes) {
      Floats even, odd;
      unzip(tag, load(line + i), load(line + i + lanes), even, odd);
      store(paired(even, hn::IfThenElseZero(hn::FirstN(tag, (from.columns - i) / 2), odd)),
            words + i / 2);
    }
  }
}

const ScoreLoops* find_score_loops() {
  static constexpr ScoreLoops loops{
      add,         multiply,      select,    draw,        exponentiate_row, exponentiate_columns,
      column_dots, differentiate, pair_rows, pair_columns};
  return &loops;
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_score_loops);

const ScoreLoops& score_loops() { return *HWY_DYNAMIC_DISPATCH(find_score_loops)(); }

}  // namespace weft::cpu
#endif
