#include "core/stored_value.h"

#include <utility>

#include "core/huge_pages.h"
#include "core/tensors.h"

namespace weft {

Tensor StoredValue::shared() const {
  if (is_pinned_.load(std::memory_order_acquire)) return tensor_;
  const std::lock_guard lock(mutex_);
  if (!unpack_) return tensor_;
  Tensor copy = uninitialized(tensor_.dtype(), tensor_.shape());
  unpack_(copy);
  return copy;
}

Tensor StoredValue::replace(Tensor tensor) {
  is_pinned_.store(false, std::memory_order_relaxed);
  unpack_ = nullptr;
  return std::exchange(tensor_, std::move(tensor));
}

void StoredValue::hollow(Unpacker unpack) {
  const std::lock_guard lock(mutex_);
  if (is_pinned_ || unpack_ || !is_unique(tensor_)) return;
  unpack_ = std::move(unpack);
  release_pages(tensor_.bytes());
}

void StoredValue::pin() {
  const std::lock_guard lock(mutex_);
  if (unpack_) std::exchange(unpack_, nullptr)(tensor_);
  is_pinned_.store(true, std::memory_order_release);
}

const void* constant_identity(const Tensor& constant) {
  const StoredValue* stored = stored_value(constant);
  return (stored ? stored->outline() : constant).bytes().data();
}

}  // namespace weft
