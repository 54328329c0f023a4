#include "import/onnx/element_types.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.h"

namespace weft::onnx {
namespace {

using enum Minifloat::Specials;

// By their numbers, from 1.
constexpr ElementType types[] = {
    {"float", f32},
    {"uint8", u8},
    {"int8", i8},
    {"uint16", u16},
    {"int16", i16},
    {"int32", i32},
    {"int64", i64},
    {"string", DType::string},
    {"bool", boolean},
    {"float16", f16},
    {"double", f64},
    {"uint32", u32},
    {"uint64", u64},
    {"complex64", c64},
    {"complex128", c128},
    {"bfloat16", bf16},
    {"float8e4m3fn", bf16, 8, {3, 7, 448, top_is_nan}},
    {"float8e4m3fnuz", bf16, 8, {3, 8, 240, minus_zero_is_nan}},
    {"float8e5m2", bf16, 8, {2, 15, 57344, ieee}},
    {"float8e5m2fnuz", bf16, 8, {2, 16, 57344, minus_zero_is_nan}},
    {"uint4", u8, 4},
    {"int4", i8, 4},
    {"float4e2m1", bf16, 4, {1, 1, 6}},
    {"float8e8m0", bf16, 8, {0, 127, 0x1p127, top_is_nan}},
    {"uint2", u8, 2},
    {"int2", i8, 2},
    {"float6e2m3", bf16, 6, {3, 1, 7.5}},
    {"float6e3m2", bf16, 6, {2, 3, 28}},
};

double decode_float(const Minifloat& format, int width, unsigned bits) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  // With no mantissa, it has no sign and no zero either.
  if (format.mantissa_bits == 0) return bits == 255 ? nan : std::ldexp(1, int(bits) - format.bias);
  const unsigned sign = 1U << (width - 1), one = 1U << format.mantissa_bits;
  const unsigned exponent = bits % sign / one, mantissa = bits % one;
  if (format.specials == minus_zero_is_nan && bits == sign) return nan;
  double size = std::ldexp(exponent == 0 ? mantissa : one + mantissa,
                           int(std::max(exponent, 1U)) - format.bias - format.mantissa_bits);
  if (size > format.greatest)
    size = format.specials == ieee && mantissa == 0 ? std::numeric_limits<double>::infinity() : nan;
  return bits >= sign ? -size : size;
}

}  // namespace

const ElementType& element_type(std::int64_t number) {
  if (number < 1 || number > std::ssize(types))
    fail(Code::unimplemented, "weft does not have ONNX's element type ", number);
  return types[number - 1];
}

const ElementType& element_type(DType dtype) {
  const auto* found = std::ranges::find(types, dtype, &ElementType::dtype);
  require(found != std::end(types), "expected a tensor, got a ", dtype);
  return *found;
}

std::pair<double, double> range_of(const ElementType& type) {
  require(is_integer(type.dtype), "expected an integer type, got ", type.name);
  const double count =
      std::ldexp(1, type.narrow_bits ? type.narrow_bits : 8 * int(size_of(type.dtype)));
  const double least = is_unsigned(type.dtype) ? 0 : -count / 2;
  return {least, least + count - 1};
}

double decode(const ElementType& type, unsigned bits) {
  if (is_float(type.dtype)) return decode_float(type.minifloat, type.narrow_bits, bits);
  const auto [least, greatest] = range_of(type);
  return bits > greatest ? bits + 2 * least : bits;
}

TensorType optional_of(const TensorType& held) {
  const TensorType wrapper{DType::resource, {}, std::make_shared<const TensorType>(held)};
  return {DType::variant, {}, std::make_shared<const TensorType>(wrapper)};
}

const TensorType* held_by(const TensorType& optional) {
  const auto& wrapper = optional.content;
  return wrapper && wrapper->dtype == DType::resource ? wrapper->content.get() : nullptr;
}

TensorType declared_type(const wire::Type& type) {
  if (type.has_maybe()) return optional_of(declared_type(type.maybe().content()));
  if (type.has_sequence())
    return {DType::variant,
            {},
            std::make_shared<const TensorType>(declared_type(type.sequence().content()))};
  const wire::Type::Array& array = type.tensor();
  if (array.element_type() < 1 || array.element_type() > std::ssize(types)) return {};
  const DType dtype = element_type(array.element_type()).dtype;
  if (!array.has_shape()) return {dtype};
  Dims dims;
  for (const wire::Type::Dim& dim : array.shape().dims())
    dims.push_back(dim.has_size() ? std::max(dim.size(), dynamic) : dynamic);
  return {dtype, dims};
}

}  // namespace weft::onnx
