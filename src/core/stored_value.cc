#include "core/stored_value.h"

#include <utility>

#include "core/device_buffer.h"
#include "core/dtypes.h"
#include "core/huge_pages.h"
#include "core/tensors.h"

namespace weft {

StoredValue::StoredValue(DType dtype, Shape shape, Unpacker unpack)
    : outline_(without_elements(dtype, std::move(shape))), unpack_(std::move(unpack)) {}

Tensor& StoredValue::to_change() {
  in_place();
  withdraw();
  return tensor_;
}

Tensor StoredValue::shared() const {
  if (is_in_place()) return tensor_;
  const std::lock_guard lock(mutex_);
  return unpack_ ? unpacked() : tensor_;
}

Tensor StoredValue::replace(Tensor tensor) {
  const bool is_first = !outline();
  const bool is_large = tensor && is_plain(tensor.dtype()) && !device_buffer(tensor) &&
                        tensor.count() * size_of(tensor.dtype()) >= min_bytes;
  outline_ = is_large ? without_elements(tensor.dtype(), tensor.shape()) : Tensor();
  is_pinned_.store(false, std::memory_order_relaxed);
  unpack_ = nullptr;
  claim_ = nullptr;
  std::swap(tensor_, tensor);
  if (is_first && is_large && is_unique(tensor_)) {
    claim_ = EqualWeight::of(tensor_);
    tensor_ = claim_->tensor;
  }
  return tensor;
}

void StoredValue::hollow(Unpacker unpack) {
  const std::lock_guard lock(mutex_);
  if (is_pinned_ || unpack_ || !outline_ || !(claim_ || is_unique(tensor_))) return;
  unpack_ = std::move(unpack);
  withdraw();
  // An allocator might keep them.
  if (is_unique(tensor_)) release_pages(tensor_.bytes());
  tensor_ = {};
}

Tensor StoredValue::unpacked() const {
  Tensor copy = uninitialized(outline_.dtype(), outline_.shape());
  unpack_(copy);
  return copy;
}

void StoredValue::pin() {
  const std::lock_guard lock(mutex_);
  if (unpack_) tensor_ = unpacked();
  unpack_ = nullptr;
  is_pinned_.store(true, std::memory_order_release);
}

// The tensor is then unique, unless another session has it too.
void StoredValue::withdraw() {
  if (claim_) EqualWeight::take_back(std::move(claim_));
}

const void* constant_identity(const Tensor& constant) {
  const StoredValue* stored = stored_value(constant);
  return stored ? static_cast<const void*>(stored) : constant.bytes().data();
}

}  // namespace weft
