#pragma once

#include <memory>
#include <span>

#include "core/text.h"

namespace weft {

// What an element of a resource or variant tensor points to: a variable, queue, list and so on.
// A subclass also has `static constexpr const char* kind_name`, such as "a variable".
class Object {
 public:
  virtual ~Object() = default;
  virtual const char* kind() const = 0;
};

// A scalar of dtype `resource` or `variant`.
Tensor make_handle(DType dtype, std::shared_ptr<Object> object);

std::span<std::shared_ptr<Object>> objects_of(const Tensor& handles);

// The object behind a scalar handle. Throws if there is none.
const std::shared_ptr<Object>& object_of(const Tensor& handle);

template <class T>
T& object_as(const Tensor& handle) {
  Object& object = *object_of(handle);
  T* found = dynamic_cast<T*>(&object);
  if (!found) fail(Code::invalid_argument, "expected ", T::kind_name, ", got ", object.kind());
  return *found;
}

}  // namespace weft
