#pragma once

#include <cstdint>
#include <string>

#include "weft/tensor.h"

namespace weft {

namespace proto {
enum DataType : int;
class TensorProto;
class TensorShapeProto;
}  // namespace proto

// A reference type gives the type that it refers to, and one that weft does not have `unknown`.
DType from_proto(proto::DataType type);
// The same, but throws UNIMPLEMENTED, with the type's name, in place of giving `unknown`.
DType supported_dtype(proto::DataType type);
proto::DataType to_proto(DType type);
// The quantised type that is read as `type`, if there is one.
proto::DataType quantized_type(DType type);

Shape from_proto(const proto::TensorShapeProto& shape);
void to_proto(const Shape& shape, proto::TensorShapeProto& out);

// The most memory that repeating the last values of short lists may take, for one file.
inline constexpr std::int64_t max_repeated_bytes = std::int64_t{1} << 30;

// How many elements the message spells out, which may be far fewer than its shape has.
std::int64_t stored_count(const proto::TensorProto& tensor);

// Takes what repeated values need out of `repeat_budget`, and throws RESOURCE_EXHAUSTED, before
// allocating, if that is too little. Unless it throws, it leaves `tensor` without its elements,
// so that they are never held twice.
Tensor take_tensor(proto::TensorProto& tensor, std::int64_t& repeat_budget);
// The same for one tensor that stays as it is.
Tensor from_proto(const proto::TensorProto& tensor);
void to_proto(const Tensor& tensor, proto::TensorProto& out);

}  // namespace weft
