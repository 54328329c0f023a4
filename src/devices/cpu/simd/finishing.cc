#include "devices/cpu/simd/finishing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/finishing.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/instructions/bf16-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// An epilogue's numbers, with each constant factor moved to where something multiplies anyway.
struct Folded {
  explicit Folded(const Epilogue& epilogue, DType sums) {
    static constexpr Casts none;
    const Casts& casts = epilogue.casts ? *epilogue.casts : none;
    result = epilogue.casts ? casts.result : sums;
    residual = epilogue.residual ? casts.residual : DType::unknown;
    outer = result == u8 || result == i8 ? casts.result_levels
                                         : Quantizing{1, epilogue.lowest, epilogue.highest};
    inner = casts.round_trip ? casts.round_trip->there : outer;
    residual_step = casts.residual_levels.step * outer.factor;
    residual_zero = casts.residual_levels.zero;
    if (!casts.round_trip) return;
    rounds_twice = true;
    inner_step = casts.round_trip->back.step * outer.factor;
    inner_offset = (inner.zero - casts.round_trip->back.zero) * inner_step;
  }

  DType result, residual;
  Quantizing inner, outer;
  bool rounds_twice = false;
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
  template <class Sum>
  static HWY_NOINLINE void run(const HeldSums& held, const Folded folded, int64_t column) {
    const Tag tag;
    const hn::Rebind<Sum, Tag> sum_tag;
    const Epilogue& epilogue = held.epilogue;
    hn::Vec<decltype(sum_tag)> center[vectors];
    Floats scale[vectors], bias[vectors];
    const Floats factor = hn::Set(tag, folded.inner.factor);
    WEFT_EACH {
      const int64_t at = column + v * lanes;
      center[v] = epilogue.center
                      ? hn::LoadU(sum_tag, reinterpret_cast<const Sum*>(epilogue.center) + at)
                      : hn::Zero(sum_tag);
      scale[v] = epilogue.scale ? hn::Mul(hn::LoadU(tag, epilogue.scale + at), factor) : factor;
      bias[v] =
          epilogue.bias ? hn::Mul(hn::LoadU(tag, epilogue.bias + at), factor) : hn::Set(tag, -0.0F);
    }
    const bool has_bf16 = folded.result == bf16 && has(Extension::avx512_bf16);
    const Sum *sums = static_cast<const Sum*>(held.sums) + column,
              *earlier = held.earlier ? static_cast<const Sum*>(held.earlier) + column : nullptr;
    const int64_t sums_stride = held.row_stride, earlier_stride = held.earlier_row_stride,
                  stride = held.result_row_stride;
    const void* const residual = epilogue.residual;
    void* const result = held.result;
    for (int64_t element = column, end = column + held.rows * stride; element != end;
         element += stride, sums += sums_stride) {
      hn::Vec<decltype(sum_tag)> totals[vectors];
      WEFT_EACH totals[v] = hn::LoadU(sum_tag, sums + v * lanes);
      if (earlier) {
        WEFT_EACH totals[v] = hn::Add(totals[v], hn::LoadU(sum_tag, earlier + v * lanes));
        earlier += earlier_stride;
      }
      WEFT_EACH totals[v] = hn::Sub(totals[v], center[v]);
      Floats x[vectors];
      if constexpr (std::is_same_v<Sum, float>) {
        WEFT_EACH x[v] = totals[v];
      } else if (folded.result == i32) {
        WEFT_EACH hn::StoreU(totals[v], sum_tag, static_cast<Sum*>(result) + element + v * lanes);
        continue;
      } else {
        WEFT_EACH x[v] = hn::ConvertTo(tag, totals[v]);
      }
      WEFT_EACH x[v] = hn::MulAdd(x[v], scale[v], bias[v]);
      if (folded.rounds_twice) {
        limit(x, folded.inner);
        WEFT_EACH x[v] = hn::MulAdd(hn::Round(x[v]), hn::Set(tag, folded.inner_step),
                                    hn::Set(tag, folded.inner_offset));
      }
      if (residual) add_residual(x, folded, residual, element);
      store(x, folded, has_bf16, result, element);
    }
  }

 private:
  // To the range of the levels, before rounding.
  static HWY_INLINE void limit(Floats* x, const Quantizing& levels) {
    const Tag tag;
    const Floats lowest = hn::Set(tag, levels.lowest), highest = hn::Set(tag, levels.highest);
    if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && levels.lowest == -levels.zero) {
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
      return hn::Sub(hn::ConvertTo(tag, bytes), hn::Set(tag, folded.residual_zero));
    };
    if (folded.residual == u8) {
      WEFT_EACH y[v] = centered(load_words<uint8_t>(residual, element + v * lanes));
    } else if (folded.residual == f32) {
      WEFT_EACH y[v] = hn::LoadU(tag, static_cast<const float*>(residual) + element + v * lanes);
    } else if (folded.residual == bf16) {
      WEFT_EACH y[v] =
          hn::BitCast(tag, hn::ShiftLeft<16>(load_words<uint16_t>(residual, element + v * lanes)));
    } else {
      WEFT_EACH y[v] = centered(load_words<int8_t>(residual, element + v * lanes));
    }
    WEFT_EACH x[v] = hn::MulAdd(y[v], hn::Set(tag, folded.residual_step), x[v]);
  }

  static HWY_INLINE void store(Floats* x, const Folded& folded, bool has_bf16, void* result,
                               int64_t element) {
    const Tag tag;
    if (folded.result == u8 || folded.result == i8) {
      limit(x, folded.outer);
      // Adding this rounds a small number, and leaves it in the low bits.
      const Floats shift = hn::Set(tag, 0x1.8p23F), zero = hn::Set(tag, folded.outer.zero);
      WEFT_EACH store_low_bits(hn::Add(hn::Add(x[v], shift), zero),
                               static_cast<uint8_t*>(result) + element + v * lanes);
      return;
    }
    WEFT_EACH x[v] =
        clamped(x[v], hn::Set(tag, folded.outer.lowest), hn::Set(tag, folded.outer.highest));
    if (folded.result == f32) {
      WEFT_EACH hn::StoreU(x[v], tag, static_cast<float*>(result) + element + v * lanes);
    } else {
      store_bf16(x, has_bf16, static_cast<uint16_t*>(result) + element);
    }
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
  const Folded folded(held.epilogue, held.dtype);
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
