#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace weft {

enum class DType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean,
  string,
  resource,  // A handle to a variable, queue or table.
  variant,   // A tensor list or an optional.
  unknown,   // In a loaded graph, a type that weft does not have. No tensor holds it.
  c64,       // std::complex<float>
  c128,      // std::complex<double>
};

inline constexpr DType f16 = DType::f16, bf16 = DType::bf16, f32 = DType::f32, f64 = DType::f64;
inline constexpr DType i8 = DType::i8, i16 = DType::i16, i32 = DType::i32, i64 = DType::i64;
inline constexpr DType u8 = DType::u8, u16 = DType::u16, u32 = DType::u32, u64 = DType::u64;
inline constexpr DType boolean = DType::boolean, c64 = DType::c64, c128 = DType::c128;

struct DTypeTraits {
  enum class Kind : std::uint8_t { real, complex, signed_integer, unsigned_integer, truth, other };

  DType dtype;
  std::string_view name;
  Kind kind = Kind::other;
  // Of a number or a bool. The others' elements are objects.
  std::size_t bytes = 0;
};

inline constexpr DTypeTraits dtype_traits[] = {
    {f16, "f16", DTypeTraits::Kind::real, 2},
    {bf16, "bf16", DTypeTraits::Kind::real, 2},
    {f32, "f32", DTypeTraits::Kind::real, 4},
    {f64, "f64", DTypeTraits::Kind::real, 8},
    {i8, "i8", DTypeTraits::Kind::signed_integer, 1},
    {i16, "i16", DTypeTraits::Kind::signed_integer, 2},
    {i32, "i32", DTypeTraits::Kind::signed_integer, 4},
    {i64, "i64", DTypeTraits::Kind::signed_integer, 8},
    {u8, "u8", DTypeTraits::Kind::unsigned_integer, 1},
    {u16, "u16", DTypeTraits::Kind::unsigned_integer, 2},
    {u32, "u32", DTypeTraits::Kind::unsigned_integer, 4},
    {u64, "u64", DTypeTraits::Kind::unsigned_integer, 8},
    {boolean, "bool", DTypeTraits::Kind::truth, 1},
    {DType::string, "string"},
    {DType::resource, "resource"},
    {DType::variant, "variant"},
    {DType::unknown, "unknown"},
    {c64, "c64", DTypeTraits::Kind::complex, 8},
    {c128, "c128", DTypeTraits::Kind::complex, 16},
};

constexpr const DTypeTraits& traits_of(DType type) { return dtype_traits[static_cast<int>(type)]; }

constexpr bool is_float(DType type) { return traits_of(type).kind == DTypeTraits::Kind::real; }
constexpr bool is_complex(DType type) { return traits_of(type).kind == DTypeTraits::Kind::complex; }
constexpr bool is_unsigned(DType type) {
  return traits_of(type).kind == DTypeTraits::Kind::unsigned_integer;
}
constexpr bool is_integer(DType type) {
  return traits_of(type).kind == DTypeTraits::Kind::signed_integer || is_unsigned(type);
}

// The enumerator's name, such as "f32"; "bool" for `boolean`.
std::string_view name_of(DType type);

// The bytes that one element takes in memory.
std::size_t size_of(DType type);

// Storage for 16-bit floats. Conversion rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
  std::uint16_t bits = 0;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
  std::uint16_t bits = 0;
};

// The dtype whose elements are `T`, or `unknown`.
template <class T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<Plain> && std::is_signed_v<Plain>) {
    return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
  } else if constexpr (std::is_integral_v<Plain>) {
    return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64;
  } else if constexpr (std::is_same_v<Plain, std::complex<float>>) {
    return c64;
  } else if constexpr (std::is_same_v<Plain, std::complex<double>>) {
    return c128;
  } else {
    return std::is_same_v<Plain, float>         ? f32
           : std::is_same_v<Plain, double>      ? f64
           : std::is_same_v<Plain, Float16>     ? f16
           : std::is_same_v<Plain, BFloat16>    ? bf16
           : std::is_same_v<Plain, std::string> ? DType::string
                                                : DType::unknown;
  }
}();

template <class T>
concept Element = (dtype_of<T> != DType::unknown);

}  // namespace weft
#pragma GCC visibility pop
