#include "core/object.h"

#include "core/dtypes.h"
#include "core/tensors.h"

namespace weft {

Tensor make_handle(DType dtype, std::shared_ptr<Object> object) {
  Tensor handle(dtype, {});
  objects_of(handle)[0] = std::move(object);
  return handle;
}

std::span<std::shared_ptr<Object>> objects_of(const Tensor& handles) {
  require(is_handle(handles.dtype()), "expected a handle, got ", handles.dtype());
  return {reinterpret_cast<std::shared_ptr<Object>*>(handles.bytes().data()),
          static_cast<std::size_t>(handles.count())};
}

const std::shared_ptr<Object>& object_of(const Tensor& handle) {
  const auto objects = objects_of(handle);
  require(objects.size() == 1, "expected one handle, got the shape ", handle.shape());
  require(objects[0] != nullptr, "the handle refers to nothing");
  return objects[0];
}

}  // namespace weft
