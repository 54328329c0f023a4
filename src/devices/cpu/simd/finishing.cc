#include "devices/cpu/simd/finishing.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/finishing.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/instructions/bf16-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// What there is to do to each sum, besides scaling it and adding a bias.
struct Steps {
  bool operator==(const Steps&) const = default;

  DType result, residual = DType::unknown;
  bool has_center = false, rounds_twice = false, has_bf16_copy = false;
  // Whether the levels of bytes start from 0, which is also what a NaN gives.
  bool starts_at_zero = true;
  bool has_earlier = false;
};

// Those that networks mostly have get loops of their own, with no branches.
template <class Sum>
constexpr std::array<Steps, 4> usual_of{{{.result = f32},
                                         {.result = bf16},
                                         {.result = f32, .residual = f32},
                                         {.result = f32, .residual = f32, .has_bf16_copy = true}}};
template <>
constexpr std::array<Steps, 6> usual_of<int32_t>{
    {{.result = u8},
     {.result = u8, .has_center = true},
     {.result = u8, .residual = u8, .rounds_twice = true},
     {.result = u8, .residual = u8, .has_center = true, .rounds_twice = true},
     {.result = f32, .has_center = true},
     {.result = f32, .residual = f32, .has_center = true}}};

// An epilogue's numbers, with each constant factor moved to where something multiplies anyway.
struct Folded {
  explicit Folded(const HeldSums& held) {
    static constexpr Casts none;
    const Epilogue& epilogue = held.epilogue;
    const Casts& casts = epilogue.casts ? *epilogue.casts : none;
    const bool gives_bytes = casts.result == u8 || casts.result == i8;
    outer = gives_bytes ? casts.result_levels : Quantizing{1, epilogue.lowest, epilogue.highest};
    inner = casts.round_trip ? casts.round_trip->there : outer;
    steps = {epilogue.casts ? casts.result : held.dtype,
             epilogue.residual ? casts.residual : DType::unknown,
             epilogue.center != nullptr,
             casts.round_trip.has_value(),
             epilogue.bf16_copy != nullptr,
             (!gives_bytes || outer.lowest == -outer.zero) &&
                 (!casts.round_trip || inner.lowest == -inner.zero),
             held.earlier != nullptr};
    residual_step = casts.residual_levels.step * outer.factor;
    residual_zero = casts.residual_levels.zero;
    if (!casts.round_trip) return;
    inner_step = casts.round_trip->back.step * outer.factor;
    inner_offset =
        (inner.zero - casts.round_trip->back.zero) * inner_step - residual_zero * residual_step;
  }

  Steps steps;
  Quantizing inner, outer;
  // After a round trip, the offset has the residual's zero too.
  float inner_step = 0, inner_offset = 0, residual_step, residual_zero;
};

#define WEFT_EACH _Pragma("GCC unroll 4") for (int v = 0; v < vectors; ++v)

// Some vectors of adjacent columns, whose constants stay in registers from row to row.
template <int vectors, class Tag>
class Finisher {
  using Floats = hn::Vec<Tag>;
  using WordTag = hn::Rebind<int32_t, Tag>;
  using Words = hn::Vec<WordTag>;
  static constexpr int64_t lanes = hn::MaxLanes(Tag());

 public:
  // The steps are the usual ones of this number, or any.
  template <class Sum, std::size_t usual = 0>
  static HWY_INLINE void run(const HeldSums& held, const Folded& folded, int64_t column) {
    if constexpr (vectors > 1 && usual < usual_of<Sum>.size()) {
      if (folded.steps != usual_of<Sum>[usual]) return run<Sum, usual + 1>(held, folded, column);
    }
    finish_rows<Sum, (vectors > 1 ? usual : usual_of<Sum>.size())>(held, folded, column);
  }

 private:
  template <class Sum, std::size_t usual>
  static HWY_NOINLINE void finish_rows(const HeldSums& held, const Folded& shared, int64_t column) {
    Folded folded = shared;
    if constexpr (usual < usual_of<Sum>.size()) folded.steps = usual_of<Sum>[usual];
    const Steps steps = folded.steps;
    const Tag tag;
    const hn::Rebind<Sum, Tag> sum_tag;
    const Epilogue& epilogue = held.epilogue;
    hn::Vec<decltype(sum_tag)> center[vectors];
    Floats scale[vectors], bias[vectors];
    const Floats factor = hn::Set(tag, folded.inner.factor);
    WEFT_EACH {
      const int64_t at = column + v * lanes;
      center[v] = steps.has_center
                      ? hn::LoadU(sum_tag, reinterpret_cast<const Sum*>(epilogue.center) + at)
                      : hn::Zero(sum_tag);
      scale[v] = epilogue.scale ? hn::Mul(hn::LoadU(tag, epilogue.scale + at), factor) : factor;
      bias[v] =
          epilogue.bias ? hn::Mul(hn::LoadU(tag, epilogue.bias + at), factor) : hn::Set(tag, -0.0F);
    }
    const bool has_bf16 =
        (steps.result == bf16 || steps.has_bf16_copy) && has(Extension::avx512_bf16);
    const Sum *sums = static_cast<const Sum*>(held.sums) + column,
              *earlier =
                  steps.has_earlier ? static_cast<const Sum*>(held.earlier) + column : nullptr;
    const int64_t sums_stride = held.row_stride, earlier_stride = held.earlier_row_stride,
                  stride = held.result_row_stride;
    const void* const residual = epilogue.residual;
    void* const result = held.result;
    auto* const narrow = static_cast<uint16_t*>(
        steps.result == bf16 ? result : static_cast<void*>(epilogue.bf16_copy));
    for (int64_t element = column, end = column + held.rows * stride; element != end;
         element += stride, sums += sums_stride) {
      hn::Vec<decltype(sum_tag)> totals[vectors];
      WEFT_EACH totals[v] = hn::LoadU(sum_tag, sums + v * lanes);
      if (steps.has_earlier) {
        WEFT_EACH totals[v] = hn::Add(totals[v], hn::LoadU(sum_tag, earlier + v * lanes));
        earlier += earlier_stride;
      }
      if (steps.has_center) WEFT_EACH totals[v] = hn::Sub(totals[v], center[v]);
      Floats x[vectors];
      if constexpr (std::is_same_v<Sum, float>) {
        WEFT_EACH x[v] = totals[v];
      } else if (steps.result == i32) {
        WEFT_EACH hn::StoreU(totals[v], sum_tag, static_cast<Sum*>(result) + element + v * lanes);
        continue;
      } else {
        WEFT_EACH x[v] = hn::ConvertTo(tag, totals[v]);
      }
      WEFT_EACH x[v] = hn::MulAdd(x[v], scale[v], bias[v]);
      if (steps.rounds_twice) {
        limit(x, folded.inner, steps);
        WEFT_EACH x[v] = hn::MulAdd(hn::Round(x[v]), hn::Set(tag, folded.inner_step),
                                    hn::Set(tag, folded.inner_offset));
      }
      if (steps.residual != DType::unknown) add_residual(x, folded, residual, element);
      if (steps.result == u8 || steps.result == i8) {
        store_bytes(x, folded, static_cast<uint8_t*>(result) + element);
        continue;
      }
      WEFT_EACH x[v] =
          clamped(x[v], hn::Set(tag, folded.outer.lowest), hn::Set(tag, folded.outer.highest));
      if (steps.result == f32)
        WEFT_EACH hn::StoreU(x[v], tag, static_cast<float*>(result) + element + v * lanes);
      if (steps.result == bf16 || steps.has_bf16_copy) store_bf16(x, has_bf16, narrow + element);
    }
  }

  // To the range of the levels, before rounding.
  static HWY_INLINE void limit(Floats* x, const Quantizing& levels, Steps steps) {
    const Tag tag;
    const Floats lowest = hn::Set(tag, levels.lowest), highest = hn::Set(tag, levels.highest);
    if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && steps.starts_at_zero) {
      // The instruction gives its second operand for a NaN.
      WEFT_EACH x[v] = hn::Min(hn::Max(x[v], lowest), highest);
    } else {
      WEFT_EACH x[v] = hn::IfThenElse(hn::Eq(x[v], x[v]), hn::Min(hn::Max(x[v], lowest), highest),
                                      hn::Set(tag, -levels.zero));
    }
  }

  template <class T>
  static HWY_INLINE Words load_words(const void* from, int64_t element) {
    return hn::PromoteTo(WordTag(),
                         hn::LoadU(hn::Rebind<T, Tag>(), static_cast<const T*>(from) + element));
  }

  static HWY_INLINE void add_residual(Floats* x, const Folded& folded, const void* residual,
                                      int64_t element) {
    const Tag tag;
    Floats y[vectors];
    const auto centered = [&](Words bytes) HWY_ATTR {
      const Floats levels = hn::ConvertTo(tag, bytes);
      return folded.steps.rounds_twice ? levels
                                       : hn::Sub(levels, hn::Set(tag, folded.residual_zero));
    };
    if (folded.steps.residual == u8) {
      WEFT_EACH y[v] = centered(load_words<uint8_t>(residual, element + v * lanes));
    } else if (folded.steps.residual == f32) {
      WEFT_EACH y[v] = hn::LoadU(tag, static_cast<const float*>(residual) + element + v * lanes);
    } else if (folded.steps.residual == bf16) {
      WEFT_EACH y[v] =
          hn::BitCast(tag, hn::ShiftLeft<16>(load_words<uint16_t>(residual, element + v * lanes)));
    } else {
      WEFT_EACH y[v] = centered(load_words<int8_t>(residual, element + v * lanes));
    }
    WEFT_EACH x[v] = hn::MulAdd(y[v], hn::Set(tag, folded.residual_step), x[v]);
  }

  static HWY_INLINE void store_bytes(Floats* x, const Folded& folded, uint8_t* to) {
    const Tag tag;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if constexpr (vectors == 4) {
      if (folded.steps.result == u8 && folded.steps.starts_at_zero) {
        // Packing saturates, and a NaN becomes the least integer.
        __m512i words[4];
        WEFT_EACH words[v] =
            _mm512_maskz_cvtps_epi32(0xffff, hn::Min(hn::Set(tag, folded.outer.highest), x[v]).raw);
        const __m512i zero = _mm512_set1_epi16(int16_t(folded.outer.zero));
        const __m512i bytes =
            _mm512_packus_epi16(_mm512_adds_epi16(_mm512_packs_epi32(words[0], words[1]), zero),
                                _mm512_adds_epi16(_mm512_packs_epi32(words[2], words[3]), zero));
        static constexpr int32_t order[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
        const Words sorted =
            hn::TableLookupLanes(Words{bytes}, hn::SetTableIndices(WordTag(), order));
        return _mm512_storeu_si512(to, sorted.raw);
      }
    }
#endif
    limit(x, folded.outer, folded.steps);
    // Adding this rounds a small number, and leaves it in the low bits.
    const Floats shift = hn::Set(tag, 0x1.8p23F), zero = hn::Set(tag, folded.outer.zero);
    WEFT_EACH store_low_bits(hn::Add(hn::Add(x[v], shift), zero), to + v * lanes);
  }

  static HWY_INLINE void store_bf16(const Floats* x, [[maybe_unused]] bool has_bf16, uint16_t* to) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if constexpr (lanes == 16) {
      if (has_bf16) {
        WEFT_EACH store_as_bf16(x[v].raw, to + v * lanes);
        return;
      }
    }
#endif
    const hn::Rebind<uint32_t, Tag> tag;
    WEFT_EACH {
      const auto bits = hn::BitCast(tag, x[v]);
      const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(tag, 1));
      const auto nearest = hn::Add(hn::Add(bits, is_odd), hn::Set(tag, 0x7fff));
      // A NaN that comes of arithmetic is quiet, so its upper half is one too.
      const auto kept = hn::IfThenElse(hn::RebindMask(tag, hn::Eq(x[v], x[v])), nearest, bits);
      store_low_bits(hn::ShiftRight<16>(kept), to + v * lanes);
    }
  }

  template <class Vector, class T>
  static HWY_INLINE void store_low_bits(Vector x, T* to) {
    const hn::Rebind<T, Tag> narrow;
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(hn::Rebind<uint32_t, Tag>(), x)), narrow, to);
  }
};

#undef WEFT_EACH

// The columns from `column` on, with this many vectors at a time, and then with fewer lanes.
template <class Sum, int vectors, class Tag>
HWY_INLINE void finish_from(const HeldSums& held, const Folded& folded, int64_t column) {
  constexpr int64_t lanes = hn::MaxLanes(Tag());
  for (; column + vectors * lanes <= held.columns; column += vectors * lanes)
    Finisher<vectors, Tag>::template run<Sum>(held, folded, column);
  if (column == held.columns) return;
  if constexpr (vectors > 1) {
    finish_from<Sum, 1, Tag>(held, folded, column);
  } else if constexpr (lanes > 1) {
    finish_from<Sum, 1, hn::CappedTag<float, (lanes > 4 ? 4 : 1)>>(held, folded, column);
  }
}

}  // namespace

void finish_held(const HeldSums& held) {
  constexpr int vectors = has_masks ? 4 : 2;
  const Folded folded(held);
  held.dtype == f32 ? finish_from<float, vectors, hn::ScalableTag<float>>(held, folded, 0)
                    : finish_from<int32_t, vectors, hn::ScalableTag<float>>(held, folded, 0);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(finish_held);

void finish_sums(const HeldSums& held) { HWY_DYNAMIC_DISPATCH(finish_held)(held); }

}  // namespace weft::cpu
#endif
