#include "formats/tensor_proto.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "formats/bytes.h"
#include "proto/weft/graph.pb.h"

namespace weft {
namespace {

using DataTypeRow = std::pair<DType, proto::DataType>;

constexpr DataTypeRow data_types[] = {
    {f16, proto::DT_HALF},
    {bf16, proto::DT_BFLOAT16},
    {f32, proto::DT_FLOAT},
    {f64, proto::DT_DOUBLE},
    {i8, proto::DT_INT8},
    {i16, proto::DT_INT16},
    {i32, proto::DT_INT32},
    {i64, proto::DT_INT64},
    {u8, proto::DT_UINT8},
    {u16, proto::DT_UINT16},
    {u32, proto::DT_UINT32},
    {u64, proto::DT_UINT64},
    {c64, proto::DT_COMPLEX64},
    {c128, proto::DT_COMPLEX128},
    {boolean, proto::DT_BOOL},
    {DType::string, proto::DT_STRING},
    {DType::resource, proto::DT_RESOURCE},
    {DType::variant, proto::DT_VARIANT},
    {DType::unknown, proto::DT_INVALID},
};
static_assert(std::size(data_types) == std::size(dtype_traits));

// Plain integers stand for TensorFlow's quantised types.
constexpr std::pair<proto::DataType, DType> quantized_types[] = {{proto::DT_QINT8, i8},
                                                                 {proto::DT_QUINT8, u8},
                                                                 {proto::DT_QINT16, i16},
                                                                 {proto::DT_QUINT16, u16},
                                                                 {proto::DT_QINT32, i32}};

constexpr int reference_offset = proto::DT_FLOAT_REF - proto::DT_FLOAT;

// Content of this size becomes the tensor's memory, in place of being copied to it.
constexpr std::size_t min_adopted_bytes = 1 << 20;

// The list that holds the values of one dtype, which may be wider than they are.
struct ValueList {
  template <class T>
  ValueList(const google::protobuf::RepeatedField<T>& values)
      : data(values.data()), count(values.size()), dtype(dtype_of<T>) {}

  const void* data;
  int64_t count;
  DType dtype;
};

// Real and imaginary parts take turns.
ValueList complex_list(ValueList parts, DType dtype) {
  require(parts.count % 2 == 0, "a tensor of ", dtype, " has ", parts.count,
          " parts, which do not make pairs");
  parts.count /= 2;
  parts.dtype = dtype;
  return parts;
}

ValueList value_list(const proto::TensorProto& tensor) {
  switch (from_proto(tensor.dtype())) {
    case f16:
    case bf16: return tensor.half_val();
    case f32: return tensor.float_val();
    case f64: return tensor.double_val();
    case c64: return complex_list(tensor.scomplex_val(), c64);
    case c128: return complex_list(tensor.dcomplex_val(), c128);
    case i64: return tensor.int64_val();
    case u32: return tensor.uint32_val();
    case u64: return tensor.uint64_val();
    case boolean: return tensor.bool_val();
    default: return tensor.int_val();
  }
}

Tensor from_content(DType dtype, const Shape& shape, std::string& content) {
  require(is_bytes(dtype), "a tensor of ", dtype, " cannot be stored as raw bytes");
  require(content.size() == shape.count() * size_of(dtype), "a tensor of ", dtype, shape, " needs ",
          shape.count() * size_of(dtype), " bytes, but has ", content.size());
  if (content.size() < min_adopted_bytes || dtype == boolean) {
    return tensor_from_bytes(dtype, shape, content);
  }
  const auto owner = std::make_shared<std::string>(std::move(content));
  return Tensor::wrap(dtype, std::as_writable_bytes(std::span(*owner)), shape, owner);
}

void repeat_last(const Tensor& tensor, int64_t stored) {
  const int64_t last = stored - 1;
  for (int64_t filled = stored; filled < tensor.count();) {
    const int64_t count = std::min(filled - last, tensor.count() - filled);
    copy_elements(tensor, last, tensor, filled, count);
    filled += count;
  }
}

Tensor from_list(DType dtype, const Shape& shape, proto::TensorProto& tensor, int64_t& budget) {
  const int64_t stored = stored_count(tensor);
  const bool has_strings = dtype == DType::string;
  const auto element_bytes = static_cast<int64_t>(
      size_of(dtype) + (has_strings && stored > 0 ? tensor.string_val(stored - 1).size() : 0));
  if (shape.count() - stored > budget / element_bytes) {
    fail(Code::resource_exhausted, "a tensor of ", dtype, shape, " has only ", stored,
         " values, and repeating them would pass the limit of ", max_repeated_bytes,
         " bytes for one file");
  }
  budget -= (shape.count() - stored) * element_bytes;
  if (stored == 0) return {dtype, shape};

  Tensor result = uninitialized(dtype, shape);
  if (has_strings) {
    std::move(tensor.mutable_string_val()->begin(), tensor.mutable_string_val()->begin() + stored,
              result.data<std::string>().begin());
  } else {
    const ValueList list = value_list(tensor);
    converter(list.dtype, is_narrow_float(dtype) ? u16 : dtype)(list.data, result.bytes().data(),
                                                                stored);
  }
  repeat_last(result, stored);
  return result;
}

}  // namespace

DType from_proto(proto::DataType type) {
  const int number = type > reference_offset ? type - reference_offset : type;
  for (const auto& [quantized, plain] : quantized_types) {
    if (number == quantized) return plain;
  }
  const auto* found = std::ranges::find(data_types, number, &DataTypeRow::second);
  return found == std::end(data_types) ? DType::unknown : found->first;
}

DType supported_dtype(proto::DataType type) {
  const DType dtype = from_proto(type);
  if (dtype != DType::unknown) return dtype;
  require(type != proto::DT_INVALID, "the dtype is missing");
  fail(Code::unimplemented, "weft does not have the dtype ",
       proto::DataType_IsValid(type) ? std::string(proto::DataType_Name(type)) : cat(int{type}));
}

proto::DataType to_proto(DType type) {
  return std::ranges::find(data_types, type, &DataTypeRow::first)->second;
}

proto::DataType quantized_type(DType type) {
  for (const auto& [quantized, plain] : quantized_types) {
    if (type == plain) return quantized;
  }
  return to_proto(type);
}

Shape from_proto(const proto::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return Shape::unknown();
  Dims dims;
  dims.reserve(shape.dim_size());
  for (const auto& dim : shape.dim()) dims.push_back(dim.size());
  return dims;
}

void to_proto(const Shape& shape, proto::TensorShapeProto& out) {
  out.set_unknown_rank(!shape.has_rank());
  for (const int64_t size : shape.dims()) out.add_dim()->set_size(size);
}

int64_t stored_count(const proto::TensorProto& tensor) {
  const DType dtype = from_proto(tensor.dtype());
  if (!is_bytes(dtype)) return tensor.string_val_size();
  if (tensor.tensor_content().empty()) return value_list(tensor).count;
  return static_cast<int64_t>(tensor.tensor_content().size() / size_of(dtype));
}

Tensor take_tensor(proto::TensorProto& tensor, int64_t& repeat_budget) {
  const DType dtype = supported_dtype(tensor.dtype());
  if (is_handle(dtype)) fail(Code::unimplemented, "weft cannot read a stored ", dtype, " tensor");
  const Shape shape = from_proto(tensor.tensor_shape());
  require(shape.is_static(), "a tensor needs every size, got ", shape);
  require(stored_count(tensor) <= shape.count(), "a tensor of ", dtype, shape, " has ",
          stored_count(tensor), " values");
  Tensor result = tensor.tensor_content().empty()
                      ? from_list(dtype, shape, tensor, repeat_budget)
                      : from_content(dtype, shape, *tensor.mutable_tensor_content());
  // Clearing would keep the memory.
  proto::TensorProto().Swap(&tensor);
  return result;
}

Tensor from_proto(const proto::TensorProto& tensor) {
  proto::TensorProto copy = tensor;
  int64_t budget = max_repeated_bytes;
  return take_tensor(copy, budget);
}

void to_proto(const Tensor& tensor, proto::TensorProto& out) {
  require(!is_handle(tensor.dtype()), "a ", tensor.dtype(), " tensor cannot be stored");
  out.set_dtype(to_proto(tensor.dtype()));
  to_proto(tensor.shape(), *out.mutable_tensor_shape());
  if (tensor.dtype() == DType::string) {
    for (const std::string& text : tensor.data<std::string>()) out.add_string_val(text);
  } else if (tensor.count() == 1 && tensor.dtype() == f32) {
    // A text file can then be read by eye, and some tools look for scalars only here.
    out.add_float_val(tensor.item<float>());
  } else if (tensor.count() == 1 && tensor.dtype() == i32) {
    out.add_int_val(tensor.item<std::int32_t>());
  } else {
    out.set_tensor_content(tensor.bytes().data(), tensor.bytes().size());
  }
}

}  // namespace weft
