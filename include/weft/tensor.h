#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/dtype.h"
#include "weft/shape.h"

#pragma GCC visibility push(default)
namespace weft {

// A dense, row-major array in host memory. A Tensor is a handle: its copies share the elements.
class Tensor {
 public:
  // No tensor. It converts to false, and any other use throws.
  Tensor() = default;
  // Filled with zeros, or empty strings.
  Tensor(DType dtype, Shape shape);

  // Of rank 0.
  template <Element T>
  static Tensor scalar(const T& value) {
    Tensor result(dtype_of<T>, {});
    result.data<T>()[0] = value;
    return result;
  }

  // A copy of `values`, as a vector.
  template <Element T>
  static Tensor of(const std::vector<T>& values) {
    Tensor result(dtype_of<T>, {static_cast<std::int64_t>(values.size())});
    T* next = result.data<T>().data();
    for (const T& value : values) *next++ = value;
    return result;
  }

  // Throws unless `shape` has that many elements.
  template <Element T>
  static Tensor of(const std::vector<T>& values, Shape shape) {
    return of(values).reshaped(std::move(shape));
  }

  // The caller's memory, not copied. It must outlive the tensor, which `owner` can see to.
  // A session neither writes to it nor keeps it after a step.
  template <Element T>
  static Tensor wrap(std::span<T> values, Shape shape, std::shared_ptr<void> owner = {}) {
    return wrap(dtype_of<T>, std::as_writable_bytes(values), std::move(shape), std::move(owner));
  }
  static Tensor wrap(DType dtype, std::span<std::byte> bytes, Shape shape,
                     std::shared_ptr<void> owner = {});

  explicit operator bool() const { return storage_ != nullptr; }
  DType dtype() const;
  const Shape& shape() const;
  std::int64_t count() const { return shape().count(); }
  // The elements in row-major order. Those of strings are std::string objects, not their text.
  std::span<std::byte> bytes() const;

  // The elements. Throws unless `T` is the dtype's own type.
  template <Element T>
  std::span<T> data() const {
    return {static_cast<T*>(elements(dtype_of<T>)), static_cast<std::size_t>(count())};
  }

  // The only element. Throws if there are more or none.
  template <Element T>
  T item() const {
    return reshaped({}).data<T>()[0];
  }

  // These two share the elements.
  Tensor reshaped(Shape shape) const;
  Tensor rows(std::int64_t first, std::int64_t count) const;

  // These two copy them. `cast` converts between numbers and bools as the Cast op does.
  Tensor clone() const;
  Tensor cast(DType dtype) const;

 private:
  friend struct TensorAccess;
  struct Storage;
  const Storage& storage() const;
  void* elements(DType expected) const;

  std::shared_ptr<const Storage> storage_;
};

using Tensors = std::vector<Tensor>;

// The type and the elements, with the middle of long axes left out.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft
#pragma GCC visibility pop
