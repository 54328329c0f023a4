#include "core/dtypes.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <limits>

#include "core/object.h"

namespace weft {
namespace {

static_assert(std::ranges::all_of(dtype_traits, [](const DTypeTraits& row) {
  return &traits_of(row.dtype) == &row;
}));

template <class T>
constexpr bool is_narrow = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class To, class From>
To convert_one(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_complex(dtype_of<From>) && is_complex(dtype_of<To>)) {
    return To(value);
  } else if constexpr (is_complex(dtype_of<From>)) {
    return convert_one<To>(value.real());
  } else if constexpr (is_complex(dtype_of<To>)) {
    return convert_one<typename To::value_type>(value);
  } else if constexpr (is_narrow<From>) {
    return convert_one<To>(static_cast<float>(value));
  } else if constexpr (is_narrow<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && is_integer(dtype_of<To>)) {
    // C++ leaves a conversion out of range undefined.
    if (value >= From(-0x1p63) && value < From(0x1p63)) return To(std::int64_t(value));
    if (value >= From(0x1p63) && value < From(0x1p64)) return To(std::uint64_t(value));
    return static_cast<To>(std::numeric_limits<std::int64_t>::lowest());
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class To>
void convert_all(const void* from, void* to, std::int64_t count) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<To*>(to)[i] = convert_one<To>(static_cast<const From*>(from)[i]);
  }
}

template <class Visitor>
Converter visit_bytes(DType type, Visitor visitor) {
  if (type == c64) return visitor(std::complex<float>());
  return type == c128 ? visitor(std::complex<double>()) : visit_plain(type, visitor);
}

}  // namespace

std::string_view name_of(DType type) { return traits_of(type).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (const DTypeTraits& row : dtype_traits) {
    if (row.name == name) return row.dtype;
  }
  return std::nullopt;
}

std::size_t size_of(DType type) {
  if (type == DType::string) return sizeof(std::string);
  if (is_handle(type)) return sizeof(std::shared_ptr<Object>);
  require(is_bytes(type), "expected numbers or bools, got ", type);
  return traits_of(type).bytes;
}

Float16::Float16(float value) : bits(Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(value))) {}
Float16::operator float() const { return Eigen::numext::bit_cast<Eigen::half>(bits); }

BFloat16::BFloat16(float value)
    : bits(Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(value))) {}
BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

Converter converter(DType from, DType to) {
  return visit_bytes(from, [to]<class From>(From) {
    return visit_bytes(to, []<class To>(To) -> Converter { return convert_all<From, To>; });
  });
}

}  // namespace weft
