#pragma once

// ONNX's element types. Those narrower than any dtype are held in one that has all their values.

#include <cstdint>
#include <string_view>

#include "graph/ir/node.h"
#include "proto/weft/onnx.pb.h"

namespace weft::onnx {

namespace wire = proto::onnx;

// A float of at most 8 bits.
struct Minifloat {
  enum class Specials { none, top_is_nan, minus_zero_is_nan, ieee };

  int mantissa_bits = 0;
  int bias = 0;
  double greatest = 0;
  Specials specials = Specials::none;
};

struct ElementType {
  std::string_view name;
  DType dtype = DType::unknown;
  // In a file, if that is fewer than `dtype` has.
  int narrow_bits = 0;
  Minifloat minifloat;
};

// Throws UNIMPLEMENTED for a number that is not in the standard.
const ElementType& element_type(std::int64_t number);
const ElementType& element_type(DType dtype);

// The least and the greatest value of an integer type of up to 32 bits.
std::pair<double, double> range_of(const ElementType& type);
// The value of one element of a narrow type.
double decode(const ElementType& type, unsigned bits);

// A sequence is a variant, with its `content`. The dtype is unknown if it is not said.
TensorType declared_type(const wire::Type& type);
// So is an optional, but its content is a resource, which no sequence has, that holds `held`.
TensorType optional_of(const TensorType& held);
// Null for any other type.
const TensorType* held_by(const TensorType& optional);

}  // namespace weft::onnx
