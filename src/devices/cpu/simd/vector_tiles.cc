// The loops of maps on f32, compiled for each instruction set.

#include "devices/cpu/map/scalar_functions.h"
#include "devices/cpu/map/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/vector_tiles.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/float_math-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using std::int64_t;
using ByteTag = hn::Rebind<std::uint8_t, FloatTag>;
constexpr int64_t lanes = hn::MaxLanes(FloatTag());

template <Fn fn>
HWY_INLINE Floats of_one(Floats x) {
  if constexpr (fn == Fn::neg) return hn::Neg(x);
  if constexpr (fn == Fn::abs) return hn::Abs(x);
  if constexpr (fn == Fn::floor) return hn::Floor(x);
  if constexpr (fn == Fn::ceil) return hn::Ceil(x);
  if constexpr (fn == Fn::round) return hn::Round(x);
  if constexpr (fn == Fn::sqrt) return hn::Sqrt(x);
  if constexpr (fn == Fn::exp) return exp(x);
  if constexpr (fn == Fn::log) return log(x);
  if constexpr (fn == Fn::log1p) return log1p(x);
  if constexpr (fn == Fn::tanh) return tanh(x);
  if constexpr (fn == Fn::sigmoid) return sigmoid(x);
  if constexpr (fn == Fn::erf) return erf(x);
  if constexpr (fn == Fn::erfc) return erfc(x);
}

template <Fn fn, class Vector>
HWY_INLINE auto of_two(Vector x, Vector y) {
  if constexpr (fn == Fn::add) return hn::Add(x, y);
  if constexpr (fn == Fn::sub) return hn::Sub(x, y);
  if constexpr (fn == Fn::mul) return hn::Mul(x, y);
  if constexpr (fn == Fn::div) return hn::Div(x, y);
  if constexpr (fn == Fn::min || fn == Fn::max) return combined<fn>(x, y);
  if constexpr (fn == Fn::equal) return hn::Eq(x, y);
  if constexpr (fn == Fn::not_equal) return hn::Not(hn::Eq(x, y));
  if constexpr (fn == Fn::less) return hn::Lt(x, y);
  if constexpr (fn == Fn::less_equal) return hn::Le(x, y);
}

// One input of a tile. A uniform one stays on its first vector, and so takes no room in cache.
struct Reader {
  Reader(const Tile& tile, int input)
      : start(static_cast<const float*>(tile.in[input])),
        mask(tile.uniform >> input & 1 ? 0 : -1) {}
  HWY_INLINE Floats operator[](int64_t i) const {
    return hn::LoadU(FloatTag(), start + (i & mask));
  }

  const float* start;
  int64_t mask;
};

HWY_INLINE void store(Floats value, void* out, int64_t i) {
  hn::StoreU(value, FloatTag(), static_cast<float*>(out) + i);
}

// Each lane is from 0 to 255.
HWY_INLINE void store_bytes(hn::Vec<IntTag> value, void* out, int64_t i) {
#if HWY_TARGET <= HWY_AVX3
  const auto bytes = hn::Vec<ByteTag>{_mm512_cvtepi32_epi8(value.raw)};
#else
  const auto bytes = hn::DemoteTo(ByteTag(), value);
#endif
  hn::StoreU(bytes, ByteTag(), static_cast<std::uint8_t*>(out) + i);
}

HWY_INLINE void store(hn::Mask<FloatTag> value, void* out, int64_t i) {
  store_bytes(hn::IfThenElseZero(hn::RebindMask(IntTag(), value), hn::Set(IntTag(), 1)), out, i);
}

template <class T>
HWY_INLINE auto load_integers(const void* in, int64_t i) {
  const auto stored = hn::LoadU(hn::Rebind<T, FloatTag>(), static_cast<const T*>(in) + i);
  if constexpr (sizeof(T) == 1) return hn::PromoteTo(IntTag(), stored);
  if constexpr (sizeof(T) == 4) return stored;
}

template <Fn fn>
void apply(const Tile& tile) {
  const Reader x(tile, 0), y(tile, 1);
  void* const out = tile.out;
  const int64_t count = tile.count;
  int64_t i = 0;
  if constexpr (fn > Fn::sqrt && arity(fn) == 1) {
    // These are long chains, which only run side by side if the compiler interleaves them.
    for (; i + 3 * lanes <= count; i += 3 * lanes) {
      const Floats a = of_one<fn>(x[i]), b = of_one<fn>(x[i + lanes]),
                   c = of_one<fn>(x[i + 2 * lanes]);
      store(a, out, i);
      store(b, out, i + lanes);
      store(c, out, i + 2 * lanes);
    }
  }
  for (; i < count; i += lanes) {
    if constexpr (arity(fn) == 1) {
      store(of_one<fn>(x[i]), out, i);
    } else {
      store(of_two<fn>(x[i], y[i]), out, i);
    }
  }
}

template <Fn inner, Fn outer, bool is_swapped>
void apply_pair(const Tile& tile) {
  const Reader x(tile, 0), y(tile, 1), z(tile, 2);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    Floats first;
    if constexpr (arity(inner) == 1) first = of_one<inner>(x[i]);
    if constexpr (arity(inner) == 2) first = of_two<inner>(x[i], y[i]);
    store(is_swapped ? of_two<outer>(z[i], first) : of_two<outer>(first, z[i]), out, i);
  }
}

void select(const Tile& tile) {
  const Reader x(tile, 1), y(tile, 2);
  const Tile local = tile;
  for (int64_t i = 0; i < local.count; i += lanes) {
    const auto is_false = hn::Eq(load_integers<std::uint8_t>(local.in[0], i), hn::Zero(IntTag()));
    store(hn::IfThenElse(hn::RebindMask(FloatTag(), is_false), y[i], x[i]), local.out, i);
  }
}

void blend(const Tile& tile) {
  const Reader x(tile, 0), y(tile, 1), share(tile, 2), base(tile, 3);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes)
    store(hn::Add(hn::Mul(hn::Sub(x[i], y[i]), share[i]), base[i]), out, i);
}

template <Fn comparison, class Tag>
void choose(const Tile& tile) {
  const Reader x(tile, 0), y(tile, 1), chosen(tile, 2), other(tile, 3);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    const auto a = hn::BitCast(Tag(), x[i]), b = hn::BitCast(Tag(), y[i]);
    hn::Mask<Tag> holds;
    if constexpr (comparison == Fn::less_equal && std::is_same_v<Tag, IntTag>) {
      holds = hn::Not(hn::Lt(b, a));
    } else {
      holds = of_two<comparison>(a, b);
    }
    store(hn::IfThenElse(hn::RebindMask(FloatTag(), holds), chosen[i], other[i]), out, i);
  }
}

HWY_INLINE Floats rounded_to_bf16(Floats x) {
  return hn::BitCast(FloatTag(), hn::And(near_bf16(x), hn::Set(IntTag(), ~0xFFFF)));
}

template <Fn fn>
void round_to_bf16(const Tile& tile) {
  const Reader x(tile, 0), y(tile, 1);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    if constexpr (fn == Fn::cast) store(rounded_to_bf16(x[i]), out, i);
    if constexpr (fn != Fn::cast) store(rounded_to_bf16(of_two<fn>(x[i], y[i])), out, i);
  }
}

template <class Code, bool has_zero>
void decode(const Tile& tile) {
  const Reader zero(tile, 1), scale(tile, 2);
  const Tile local = tile;
  for (int64_t i = 0; i < local.count; i += lanes) {
    const Floats code = hn::ConvertTo(FloatTag(), load_integers<Code>(local.in[0], i));
    store(hn::Mul(has_zero ? hn::Sub(code, zero[i]) : code, scale[i]), local.out, i);
  }
}

template <Fn fn, bool has_zero>
void count_steps(const Tile& tile) {
  const Reader x(tile, 0), scale(tile, 1), zero(tile, 2);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    const Floats steps = hn::Round(of_two<fn>(x[i], scale[i]));
    store(has_zero ? hn::Add(steps, zero[i]) : steps, out, i);
  }
}

template <Fn inner, Fn outer>
void clamp_to_bytes(const Tile& tile) {
  const Reader x(tile, 0), first(tile, 1), second(tile, 2);
  void* const out = tile.out;
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    const Floats clamped = of_two<outer>(of_two<inner>(x[i], first[i]), second[i]);
    // The lowest byte of a larger float is 0, and NaN converts to that too.
#if HWY_TARGET <= HWY_AVX3
    const hn::Vec<IntTag> whole{_mm512_cvttps_epi32(clamped.raw)};
#else
    const auto fits = hn::Lt(hn::Abs(clamped), hn::Set(FloatTag(), 0x1p31f));
    const auto whole = hn::ConvertTo(IntTag(), hn::IfThenElseZero(fits, clamped));
#endif
    store_bytes(hn::And(whole, hn::Set(IntTag(), 255)), out, i);
  }
}

template <Fn... fns>
TileLoop loop_among(Fn fn) {
  TileLoop found = nullptr;
  ((found = fn == fns ? apply<fns> : found), ...);
  return found;
}

TileLoop find_loop(Fn fn, DType dtype) {
  if (fn == Fn::select) return size_of(dtype) == sizeof(float) ? select : nullptr;
  // With one lane, the C library's functions are better.
  if (dtype != f32 || lanes == 1) return nullptr;
  using enum Fn;
  return loop_among<neg, abs, floor, ceil, round, sqrt, Fn::exp, Fn::log, Fn::log1p, Fn::tanh,
                    Fn::sigmoid, Fn::erf, Fn::erfc, add, sub, mul, div, min, max, equal, not_equal,
                    less, less_equal>(fn);
}

template <Fn inner>
TileLoop pair_with(Fn outer, bool is_swapped) {
  switch (outer) {
    case Fn::add: return apply_pair<inner, Fn::add, false>;
    case Fn::mul: return apply_pair<inner, Fn::mul, false>;
    case Fn::sub:
      return is_swapped ? apply_pair<inner, Fn::sub, true> : apply_pair<inner, Fn::sub, false>;
    case Fn::div:
      return is_swapped ? apply_pair<inner, Fn::div, true> : apply_pair<inner, Fn::div, false>;
    default: return nullptr;
  }
}

TileLoop find_pair_loop(Fn inner, Fn outer, bool is_swapped) {
  switch (inner) {
    case Fn::neg: return pair_with<Fn::neg>(outer, is_swapped);
    case Fn::sqrt: return pair_with<Fn::sqrt>(outer, is_swapped);
    case Fn::add: return pair_with<Fn::add>(outer, is_swapped);
    case Fn::sub: return pair_with<Fn::sub>(outer, is_swapped);
    case Fn::mul: return pair_with<Fn::mul>(outer, is_swapped);
    case Fn::div: return pair_with<Fn::div>(outer, is_swapped);
    default: return nullptr;
  }
}

TileLoop find_blend_loop() { return blend; }

template <class Tag>
TileLoop choice_by(Fn comparison) {
  switch (comparison) {
    case Fn::equal: return choose<Fn::equal, Tag>;
    case Fn::not_equal: return choose<Fn::not_equal, Tag>;
    case Fn::less: return choose<Fn::less, Tag>;
    case Fn::less_equal: return choose<Fn::less_equal, Tag>;
    default: return nullptr;
  }
}

TileLoop find_choice_loop(Fn comparison, DType compared) {
  if (compared == f32) return choice_by<FloatTag>(comparison);
  return compared == i32 ? choice_by<IntTag>(comparison) : nullptr;
}

TileLoop find_bf16_rounding_loop(Fn fn) {
  switch (fn) {
    case Fn::cast: return round_to_bf16<Fn::cast>;
    case Fn::add: return round_to_bf16<Fn::add>;
    case Fn::sub: return round_to_bf16<Fn::sub>;
    case Fn::mul: return round_to_bf16<Fn::mul>;
    case Fn::div: return round_to_bf16<Fn::div>;
    default: return nullptr;
  }
}

TileLoop find_decoding_loop(DType codes, bool has_zero) {
  switch (codes) {
    case u8: return has_zero ? decode<std::uint8_t, true> : decode<std::uint8_t, false>;
    case i8: return has_zero ? decode<std::int8_t, true> : decode<std::int8_t, false>;
    case i32: return has_zero ? decode<std::int32_t, true> : decode<std::int32_t, false>;
    default: return nullptr;
  }
}

TileLoop find_steps_loop(Fn fn, bool has_zero) {
  if (lanes == 1) return nullptr;
  if (fn == Fn::mul) return has_zero ? count_steps<Fn::mul, true> : count_steps<Fn::mul, false>;
  if (fn == Fn::div) return has_zero ? count_steps<Fn::div, true> : count_steps<Fn::div, false>;
  return nullptr;
}

TileLoop find_clamped_bytes_loop(Fn inner, Fn outer) {
  if (inner == Fn::max && outer == Fn::min) return clamp_to_bytes<Fn::max, Fn::min>;
  return inner == Fn::min && outer == Fn::max ? clamp_to_bytes<Fn::min, Fn::max> : nullptr;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_loop);
HWY_EXPORT(find_pair_loop);
HWY_EXPORT(find_blend_loop);
HWY_EXPORT(find_choice_loop);
HWY_EXPORT(find_bf16_rounding_loop);
HWY_EXPORT(find_decoding_loop);
HWY_EXPORT(find_steps_loop);
HWY_EXPORT(find_clamped_bytes_loop);

TileLoop vector_loop(Fn fn, DType dtype) {
  const TileLoop own = HWY_DYNAMIC_DISPATCH(find_loop)(fn, dtype);
  return own ? own : library_loop(fn, dtype);
}

TileLoop vector_pair_loop(Fn inner, Fn outer, bool is_swapped) {
  return HWY_DYNAMIC_DISPATCH(find_pair_loop)(inner, outer, is_swapped);
}

TileLoop vector_blend_loop() { return HWY_DYNAMIC_DISPATCH(find_blend_loop)(); }

TileLoop vector_choice_loop(Fn comparison, DType compared) {
  return HWY_DYNAMIC_DISPATCH(find_choice_loop)(comparison, compared);
}

TileLoop vector_bf16_rounding_loop(Fn fn) {
  return HWY_DYNAMIC_DISPATCH(find_bf16_rounding_loop)(fn);
}

TileLoop vector_decoding_loop(DType codes, bool has_zero) {
  return HWY_DYNAMIC_DISPATCH(find_decoding_loop)(codes, has_zero);
}

TileLoop vector_steps_loop(Fn fn, bool has_zero) {
  return HWY_DYNAMIC_DISPATCH(find_steps_loop)(fn, has_zero);
}

TileLoop vector_clamped_bytes_loop(Fn inner, Fn outer) {
  return HWY_DYNAMIC_DISPATCH(find_clamped_bytes_loop)(inner, outer);
}

}  // namespace weft::cpu
#endif
