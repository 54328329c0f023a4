// How the GEMM multiplies each format. Highway includes this once for each instruction set.

#if defined(WEFT_GEMM_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_GEMM_FORMATS_INL_H
#undef WEFT_GEMM_FORMATS_INL_H
#else
#define WEFT_GEMM_FORMATS_INL_H
#endif

#include <cstring>

#include "devices/cpu/simd/gemm.h"
#include "devices/cpu/simd/instructions/avx2-inl.h"
#include "devices/cpu/simd/instructions/bf16-inl.h"
#include "devices/cpu/simd/instructions/neon-inl.h"
#include "devices/cpu/simd/instructions/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// With AVX-512's 32 registers, 24 accumulate; with 16, 12 do.
constexpr int panel_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

template <class T>
constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr int64_t panel_columns = panel_vectors* lanes<T>;

// A word of B has the size of a sum, and holds a column's elements for one step of depth.
template <class FirstElement, class SecondElement, class SumElement>
struct Format {
  using First = FirstElement;
  using Second = SecondElement;
  using Sum = SumElement;
  using Tag = hn::ScalableTag<Sum>;
  using Vector = hn::Vec<Tag>;

  static constexpr int group = sizeof(Sum) / sizeof(Second);
  // A step may take several multiplications, each of a part of the words.
  static constexpr int parts = 1;
  static constexpr int tile_rows = gemm_tile_rows;
  // What `first` takes off each element.
  static constexpr int bias = 0;

  // The operands of `add`.
  static HWY_INLINE Vector first(const First* elements, int) {
    Sum word;
    std::memcpy(&word, elements, sizeof word);
    return hn::Set(Tag(), word);
  }
  static HWY_INLINE Vector second(Vector words, int) { return words; }
};

template <class T>
struct Floats : Format<T, T, T> {
  template <class Vector>
  static HWY_INLINE Vector add(Vector sums, Vector x, Vector y) {
    return hn::MulAdd(x, y, sums);
  }
};

template <class Dots>
struct Pairs : Format<BFloat16, BFloat16, float> {
  static HWY_INLINE Vector add(Vector sums, Vector x, Vector y) { return Dots::add(sums, x, y); }
};

// Without an instruction for pairs. A comes widened, since every panel would do that again.
struct WidenedPairs : Format<float, BFloat16, float> {
  static constexpr int parts = 2;
  // The mask takes one of AVX2's few registers.
  static constexpr int tile_rows = HWY_TARGET == HWY_AVX2 ? gemm_tile_rows - 1 : gemm_tile_rows;

  static HWY_INLINE Vector first(const float* elements, int part) {
    return hn::Set(Tag(), elements[part]);
  }
  static HWY_INLINE Vector second(Vector pairs, int part) {
    const Words words = hn::BitCast(WordTag(), pairs);
    return hn::BitCast(
        Tag(), part == 0 ? hn::ShiftLeft<16>(words) : hn::And(words, hn::Set(WordTag(), ~0xffff)));
  }
  static HWY_INLINE Vector add(Vector sums, Vector x, Vector y) { return hn::MulAdd(x, y, sums); }
};

template <class Dots>
struct Bytes : Format<uint8_t, int8_t, int32_t> {
  using Operand = decltype(Dots::signed_bytes(Words()));
  // Operands of two registers leave fewer for the sums.
  static constexpr int tile_rows = std::is_same_v<Operand, Words> ? gemm_tile_rows : 4;
  static constexpr int bias = Dots::bias;

  static HWY_INLINE Operand first(const uint8_t* elements, int) {
    return Dots::unsigned_bytes(Format::first(elements, 0));
  }
  static HWY_INLINE Operand second(Words words, int) { return Dots::signed_bytes(words); }
  static HWY_INLINE Words add(Words sums, const Operand& x, const Operand& y) {
    return Dots::add(sums, x, y);
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
