#include "weft/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "core/dims.h"
#include "core/dtypes.h"
#include "devices/gpu/gpu_device.h"

namespace weft {
namespace {

// kDLBool, which headers before version 0.8 lack.
constexpr std::uint8_t bool_code = 6;

DLDataType dlpack_type(DType dtype) {
  const int code = dtype == boolean     ? bool_code
                   : dtype == bf16      ? int(kDLBfloat)
                   : is_float(dtype)    ? int(kDLFloat)
                   : is_complex(dtype)  ? int(kDLComplex)
                   : is_unsigned(dtype) ? int(kDLUInt)
                                        : int(kDLInt);
  return {std::uint8_t(code), std::uint8_t(8 * size_of(dtype)), 1};
}

DType dtype_for(DLDataType type) {
  for (const DTypeTraits& row : dtype_traits) {
    if (!is_bytes(row.dtype)) continue;
    const DLDataType own = dlpack_type(row.dtype);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return row.dtype;
  }
  fail(Code::invalid_argument, "weft has no dtype for DLPack's code ", int(type.code), " with ",
       int(type.bits), " bits and ", int(type.lanes), " lanes");
}

Shape dense_shape(const DLTensor& tensor) {
  require(tensor.ndim == 0 || (tensor.ndim > 0 && tensor.shape), "the DLPack tensor has no shape");
  const Dims dims(tensor.shape, tensor.shape + tensor.ndim);
  require(std::ranges::all_of(dims, [](int64_t size) { return size >= 0; }),
          "the DLPack tensor has a negative size");
  const Dims dense = dense_strides(dims);
  for (int i = 0; tensor.strides && product(dims) > 0 && i < tensor.ndim; ++i) {
    require(dims[i] == 1 || tensor.strides[i] == dense[i], "the DLPack tensor of shape ", dims,
            " must be contiguous, but its axis ", i, " has the stride ", tensor.strides[i]);
  }
  return dims;
}

struct Exported {
  Tensor tensor;
  Dims dims;
  Dims strides;
  DLManagedTensor managed{};
};

}  // namespace

Tensor from_dlpack(DLManagedTensor* managed) {
  require(managed != nullptr, "the DLPack tensor is null");
  const std::shared_ptr<DLManagedTensor> owner(managed, [](DLManagedTensor* unused) {
    if (unused->deleter) unused->deleter(unused);
  });
  const DLTensor& tensor = managed->dl_tensor;
  const DType dtype = dtype_for(tensor.dtype);
  const Shape shape = dense_shape(tensor);
  const auto bytes = std::size_t(multiply_sizes(shape.count(), int64_t(size_of(dtype))));
  if (bytes == 0) return {dtype, shape};
  require(tensor.data != nullptr, "the DLPack tensor has no data");
  std::byte* const data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  const DLDeviceType place = tensor.device.device_type;
  if (place == kDLCUDA)
    return wrap_gpu_memory({tensor.device.device_id, data}, dtype, shape, owner);
  require(place == kDLCPU || place == kDLCUDAHost, "weft cannot read DLPack's device type ",
          int(place));
  return Tensor::wrap(dtype, {data, bytes}, shape, owner);
}

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  require(is_bytes(tensor.dtype()), "DLPack has no dtype for ", tensor.dtype());
  const std::optional<GpuPointer> on_gpu = gpu_pointer(tensor);
  void* const data = on_gpu ? on_gpu->address : tensor.bytes().data();
  const Dims& dims = tensor.shape().dims();
  auto* const exported = new Exported{tensor, dims, dense_strides(dims)};
  exported->managed.dl_tensor = {
      .data = data,
      .device = {on_gpu ? kDLCUDA : kDLCPU, on_gpu ? on_gpu->ordinal : 0},
      .ndim = tensor.shape().rank(),
      .dtype = dlpack_type(tensor.dtype()),
      .shape = exported->dims.data(),
      .strides = exported->strides.data()};
  exported->managed.manager_ctx = exported;
  exported->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Exported*>(self->manager_ctx);
  };
  return &exported->managed;
}

}  // namespace weft
