#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/equal_weights.h"

namespace weft {

// A weight's tensor. It starts out shared with other sessions' that have the same elements. While
// steps read only a packed form of it, it gives its own memory back. Thread-safe, but for changes
// to it, during which nothing else may use it.
class StoredValue {
 public:
  // Writes the elements into a tensor of this type.
  using Unpacker = std::function<void(const Tensor& into)>;

  // A smaller one is not worth sharing or hollowing.
  static constexpr std::size_t min_bytes = 1 << 15;

  StoredValue() = default;
  // It starts out hollow.
  StoredValue(DType dtype, Shape shape, Unpacker unpack);

  // For its dtype and shape alone. Empty until it is initialised.
  const Tensor& outline() const { return outline_ ? outline_ : tensor_; }
  // From then on, the elements stay in place.
  const Tensor& in_place() {
    if (!is_in_place()) pin();
    return tensor_;
  }
  bool is_in_place() const { return is_pinned_.load(std::memory_order_acquire); }
  // It keeps its dtype and shape. Its elements may be changed only while it is unique.
  Tensor& to_change();
  // The tensor, or an unpacked copy.
  Tensor shared() const;
  // Gives the old one, which is empty if it was hollow.
  Tensor replace(Tensor tensor);
  // Does nothing if anything else reads the elements.
  void hollow(Unpacker unpack);

 private:
  Tensor unpacked() const;
  void pin();
  void withdraw();

  Tensor tensor_;
  // Set if it is large, and in host memory.
  Tensor outline_;
  std::shared_ptr<const EqualWeight> claim_;
  std::atomic<bool> is_pinned_ = false;
  mutable std::mutex mutex_;
  // Set while it is hollow.
  Unpacker unpack_;
};

// For a graph's constant, which owns its memory. If it is large, the result keeps it as a
// StoredValue, which any ordinary look at its elements holds in place.
Tensor as_weight(Tensor constant);
// Null for any other tensor.
StoredValue* stored_value(const Tensor& tensor);
// What tells a constant from others while it lives. This does not look at its elements.
const void* constant_identity(const Tensor& constant);

}  // namespace weft
