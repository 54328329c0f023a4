#pragma once

#include <cstdint>
#include <optional>

#include "core/text.h"

namespace weft {

constexpr bool is_narrow_float(DType type) { return type == f16 || type == bf16; }
// Numbers and bools: the types whose elements are just their bytes.
constexpr bool is_bytes(DType type) { return traits_of(type).bytes != 0; }
// Real numbers and bools: the types that primitives compute on.
constexpr bool is_plain(DType type) { return is_bytes(type) && !is_complex(type); }
// The type of a complex number's parts, and any other type itself.
constexpr DType real_type_of(DType type) { return type == c64 ? f32 : type == c128 ? f64 : type; }
constexpr bool is_handle(DType type) { return type == DType::resource || type == DType::variant; }

// The inverse of name_of.
std::optional<DType> dtype_named(std::string_view name);

// Calls `visitor(T{})` with the element type of a plain dtype.
template <class Visitor>
decltype(auto) visit_plain(DType type, Visitor visitor) {
  switch (type) {
    case f16: return visitor(Float16{});
    case bf16: return visitor(BFloat16{});
    case f32: return visitor(float{});
    case f64: return visitor(double{});
    case i8: return visitor(std::int8_t{});
    case i16: return visitor(std::int16_t{});
    case i32: return visitor(std::int32_t{});
    case i64: return visitor(std::int64_t{});
    case u8: return visitor(std::uint8_t{});
    case u16: return visitor(std::uint16_t{});
    case u32: return visitor(std::uint32_t{});
    case u64: return visitor(std::uint64_t{});
    case boolean: return visitor(bool{});
    default: fail(Code::invalid_argument, "expected numbers or bools, got ", type);
  }
}

// Converts `count` elements between plain dtypes. Integers wrap; floats truncate towards zero,
// and those that no 64-bit integer holds, NaN included, become the lowest i64 before wrapping.
using Converter = void (*)(const void* from, void* to, std::int64_t count);
Converter converter(DType from, DType to);

}  // namespace weft
