#include "import/onnx/tensors.h"

#include <algorithm>
#include <cstring>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"

namespace weft::onnx {
namespace {

template <class T>
Tensor listed(const google::protobuf::RepeatedField<T>& values) {
  return Tensor::of(std::vector<T>(values.begin(), values.end()));
}

// A vector with the bytes that `raw` would have.
Tensor listed_bytes(const wire::Tensor& tensor, const ElementType& type) {
  if (real_type_of(type.dtype) == f32) return listed(tensor.floats());
  if (real_type_of(type.dtype) == f64) return listed(tensor.doubles());
  if (type.dtype == i64) return listed(tensor.int64s());
  if (type.dtype == u32 || type.dtype == u64) return listed(tensor.uint64s()).cast(type.dtype);
  const std::size_t width = type.narrow_bits ? 1 : size_of(type.dtype);
  return listed(tensor.int32s()).cast(width == 1 ? u8 : width == 2 ? u16 : u32);
}

// The lowest bits come first.
Tensor unpacked(std::span<const std::byte> bytes, int stride, const ElementType& type,
                const Shape& shape) {
  std::vector<double> values(std::size_t{1} << type.narrow_bits);
  for (unsigned bits = 0; bits < values.size(); ++bits) values[bits] = decode(type, bits);
  const Tensor table = Tensor::of(values).cast(type.dtype);
  const Tensor result = uninitialized(type.dtype, shape);
  visit_plain(type.dtype, [&]<class T>(T) {
    const std::span<T> meanings = table.data<T>();
    std::size_t bit = 0;
    for (T& element : result.data<T>()) {
      auto word = std::to_integer<unsigned>(bytes[bit / 8]);
      if (bit % 8 + stride > 8) word |= std::to_integer<unsigned>(bytes[bit / 8 + 1]) << 8;
      element = meanings[(word >> bit % 8) & (meanings.size() - 1)];
      bit += stride;
    }
  });
  return result;
}

}  // namespace

Shape shape_of(const wire::Tensor& tensor) {
  const Dims dims(tensor.dims().begin(), tensor.dims().end());
  for (const int64_t size : dims) require(size >= 0, "has a negative size: ", dims);
  return dims;
}

int64_t stored_bytes(const wire::Tensor& tensor) {
  const ElementType& type = element_type(tensor.element_type());
  require(is_bytes(type.dtype), "strings cannot be stored as raw bytes");
  const int64_t bits = type.narrow_bits ? type.narrow_bits : 8 * int64_t(size_of(type.dtype));
  return ceil_div(multiply_sizes(shape_of(tensor).count(), bits), 8);
}

Tensor to_tensor(const wire::Tensor& tensor) {
  const ElementType& type = element_type(tensor.element_type());
  const Shape shape = shape_of(tensor);
  if (type.dtype == DType::string)
    return Tensor::of(std::vector(tensor.texts().begin(), tensor.texts().end()), shape);
  const Tensor list = tensor.has_raw() ? Tensor() : listed_bytes(tensor, type);
  const std::span<const std::byte> bytes =
      list ? list.bytes() : std::as_bytes(std::span(tensor.raw()));
  // A list has one entry for each float of 6 bits.
  const bool is_spread = list && type.narrow_bits == 6;
  const int64_t wanted = is_spread ? shape.count() : stored_bytes(tensor);
  require(std::ssize(bytes) == wanted, "has ", bytes.size(), " bytes, but ", type.name, shape,
          " takes ", wanted);
  if (type.narrow_bits) return unpacked(bytes, is_spread ? 8 : type.narrow_bits, type, shape);
  const Tensor result = uninitialized(type.dtype == boolean ? u8 : type.dtype, shape);
  std::ranges::copy(bytes, result.bytes().begin());
  return type.dtype == boolean ? result.cast(boolean) : result;
}

Tensor to_tensor(const wire::SparseTensor& tensor) {
  const Tensor values = to_tensor(tensor.values());
  const Dims indices = to_ints(to_tensor(tensor.indices()));
  const Shape shape(Dims(tensor.dims().begin(), tensor.dims().end()));
  require(shape.is_static(), "has a negative size: ", shape.dims());
  if (shape.count() > max_sparse_bytes / int64_t(size_of(values.dtype())))
    fail(Code::resource_exhausted, "is sparse, and would take over ", max_sparse_bytes, " bytes");
  // Each element has either a flat position or coordinates.
  const Dims sizes = tensor.indices().dims_size() == 2 ? shape.dims() : Dims{shape.count()};
  require(std::ssize(indices) == values.count() * std::ssize(sizes), "has ", values.count(),
          " values but ", indices.size(), " indices");
  const Tensor result(values.dtype(), shape);
  auto index = indices.begin();
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      require(*index >= 0 && *index < size, "has the index ", *index, " for a size of ", size);
      position = position * size + *index++;
    }
    copy_elements(values, i, result, position, 1);
  }
  return result;
}

void clear_elements(wire::Tensor& tensor) {
  // Clearing a field would keep its memory.
  wire::Tensor elements;
  elements.mutable_floats()->Swap(tensor.mutable_floats());
  elements.mutable_int32s()->Swap(tensor.mutable_int32s());
  elements.mutable_int64s()->Swap(tensor.mutable_int64s());
  elements.mutable_doubles()->Swap(tensor.mutable_doubles());
  elements.mutable_uint64s()->Swap(tensor.mutable_uint64s());
  elements.set_allocated_raw(tensor.release_raw());
  tensor.clear_external();
  tensor.clear_is_external();
}

}  // namespace weft::onnx
