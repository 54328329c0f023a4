#include "weft/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "core/device_buffer.h"
#include "core/dims.h"
#include "core/dtypes.h"
#include "core/huge_pages.h"
#include "core/large_blocks.h"
#include "core/medium_blocks.h"
#include "core/memory_budget.h"
#include "core/object.h"
#include "core/paged_weight.h"
#include "core/stored_value.h"
#include "core/tensors.h"

namespace weft {

// The owner of a device tensor's elements.
struct DeviceElements {
  explicit DeviceElements(std::shared_ptr<DeviceBuffer> held) : buffer(std::move(held)) {}

  std::byte* on_host(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    if (!host_copy) {
      std::shared_ptr<void> memory = allocate_bytes(bytes);
      buffer->read({static_cast<std::byte*>(memory.get()), bytes});
      host_copy = std::move(memory);
    }
    return static_cast<std::byte*>(host_copy.get());
  }

  const std::shared_ptr<DeviceBuffer> buffer;
  std::mutex mutex;
  std::shared_ptr<void> host_copy;
};

struct Tensor::Storage {
  std::byte* on_host() const {
    if (stored) return stored->in_place().bytes().data();
    return device ? device->on_host(shape.count() * size_of(dtype)) : data;
  }

  DType dtype;
  Shape shape;
  std::byte* data;
  std::shared_ptr<void> owner;
  bool is_borrowed = false;
  // If set, it is the owner, and `data` is null.
  DeviceElements* device = nullptr;
  // The bytes that there are from `data` on, if more than it uses.
  std::size_t capacity = 0;
  // As `device`.
  StoredValue* stored = nullptr;
  // What `stored` is read from, if it was left in its file.
  PagedBytes* pages = nullptr;
};

struct TensorAccess {
  using Storage = Tensor::Storage;
  static Tensor make(Storage storage) {
    Tensor tensor;
    tensor.storage_ = std::make_shared<const Storage>(std::move(storage));
    return tensor;
  }
  static const Storage& storage(const Tensor& tensor) { return tensor.storage(); }
  static bool is_sole_holder(const Tensor& tensor) {
    const Storage& storage = tensor.storage();
    return tensor.storage_.use_count() == 1 && storage.owner.use_count() == 1 &&
           !storage.is_borrowed && !storage.stored;
  }
};

namespace {

template <class T>
std::shared_ptr<void> construct_array(std::size_t count) {
  std::shared_ptr<void> memory = allocate_bytes(count * sizeof(T));
  T* const elements = static_cast<T*>(memory.get());
  std::uninitialized_default_construct_n(elements, count);
  return {elements, [memory = std::move(memory), count](T* first) mutable {
            std::destroy_n(first, count);
            memory.reset();
          }};
}

}  // namespace

std::shared_ptr<void> allocate_bytes(std::size_t bytes) {
  MemoryCharge charge(bytes);
  const std::size_t lines = std::max<std::size_t>(ceil_div(int64_t(bytes), memory_alignment), 1);
  std::shared_ptr<void> memory =
      bytes >= min_large_block_bytes ? allocate_large_block(bytes)
      : bytes >= min_medium_block_bytes
          ? allocate_medium_block(bytes)
          : std::shared_ptr<void>(std::aligned_alloc(memory_alignment, lines * memory_alignment),
                                  std::free);
  if (!memory) fail(Code::resource_exhausted, "could not allocate ", bytes, " bytes");
  return std::move(charge).tied_to(std::move(memory));
}

Tensor uninitialized(DType dtype, Shape shape) {
  require(shape.is_static(), "a tensor needs every size, got ", shape);
  const auto count = static_cast<std::size_t>(shape.count());
  std::shared_ptr<void> owner = dtype == DType::string ? construct_array<std::string>(count)
                                : is_handle(dtype) ? construct_array<std::shared_ptr<Object>>(count)
                                                   : allocate_bytes(count * size_of(dtype));
  auto* data = static_cast<std::byte*>(owner.get());
  return TensorAccess::make({dtype, std::move(shape), data, std::move(owner)});
}

Tensor uninitialized_with_room(DType dtype, Shape shape) {
  const std::size_t bytes = shape.count() * size_of(dtype), capacity = bytes + bytes / 2;
  std::shared_ptr<void> owner;
  try {
    owner = allocate_bytes(capacity);
  } catch (const Error&) {
    return uninitialized(dtype, std::move(shape));
  }
  auto* data = static_cast<std::byte*>(owner.get());
  return TensorAccess::make({dtype, std::move(shape), data, owner, false, nullptr, capacity});
}

Tensor grown(const Tensor& tensor, const Shape& shape) {
  TensorAccess::Storage storage = TensorAccess::storage(tensor);
  if (shape.count() > tensor.count() && shape.count() * size_of(tensor.dtype()) > storage.capacity)
    return {};
  storage.shape = shape;
  return TensorAccess::make(std::move(storage));
}

Tensor without_elements(DType dtype, Shape shape) {
  return TensorAccess::make({dtype, std::move(shape), nullptr, nullptr, true});
}

Tensor uninitialized_lasting(std::size_t bytes) {
  std::shared_ptr<void> owner = allocate_lasting_bytes(bytes);
  auto* data = static_cast<std::byte*>(owner.get());
  return TensorAccess::make({u8, {int64_t(bytes)}, data, std::move(owner)});
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(uninitialized(dtype, std::move(shape))) {
  if (is_bytes(dtype)) std::memset(bytes().data(), 0, bytes().size());
}

Tensor Tensor::wrap(DType dtype, std::span<std::byte> bytes, Shape shape,
                    std::shared_ptr<void> owner) {
  require(!is_handle(dtype), "cannot wrap memory as ", dtype);
  require(shape.is_static() && bytes.size() == shape.count() * size_of(dtype), "cannot wrap ",
          bytes.size(), " bytes as ", dtype, shape);
  const std::size_t alignment = std::min(size_of(dtype), alignof(std::string));
  require(reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment == 0, "memory for ", dtype,
          " must be aligned to ", alignment, " bytes");
  return TensorAccess::make({dtype, std::move(shape), bytes.data(), std::move(owner), true});
}

const Tensor::Storage& Tensor::storage() const {
  require(storage_ != nullptr, "the Tensor is default-constructed and holds nothing");
  return *storage_;
}

DType Tensor::dtype() const { return storage().dtype; }
const Shape& Tensor::shape() const { return storage().shape; }
std::span<std::byte> Tensor::bytes() const {
  return {storage().on_host(), count() * size_of(dtype())};
}

void* Tensor::elements(DType expected) const {
  require(dtype() == expected, "the tensor holds ", dtype(), ", not ", expected);
  return storage_->on_host();
}

Tensor Tensor::reshaped(Shape shape) const {
  if (shape == this->shape()) return *this;
  require(shape.count() == count(), "a tensor of shape ", this->shape(), " cannot be viewed as ",
          shape);
  Storage other = *storage_;
  other.shape = std::move(shape);
  return TensorAccess::make(std::move(other));
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  require(shape().rank() > 0 && first >= 0 && count >= 0 && count <= shape()[0] - first,
          "a tensor of shape ", shape(), " has no ", count, " rows from row ", first);
  Dims dims = shape().dims();
  dims[0] = count;
  std::byte* start = storage_->on_host() + first * product(dims, 1) * size_of(dtype());
  return TensorAccess::make(
      {dtype(), dims, start, storage_->owner, storage_->is_borrowed || storage_->stored});
}

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(dtype(), shape());
  if (storage_->device) {
    storage_->device->buffer->read(copy.bytes());
  } else {
    copy_elements(*this, 0, copy, 0, count());
  }
  return copy;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == this->dtype()) return clone();
  const Converter convert = converter(this->dtype(), dtype);
  Tensor result = uninitialized(dtype, shape());
  convert(bytes().data(), result.bytes().data(), count());
  return result;
}

bool is_unique(const Tensor& tensor) {
  return TensorAccess::is_sole_holder(tensor) && !TensorAccess::storage(tensor).device;
}

Tensor as_weight(Tensor constant) {
  TensorAccess::Storage own = TensorAccess::storage(constant);
  const bool may_be_weight = is_float(own.dtype) || own.dtype == u8 || own.dtype == i8;
  if (own.stored || !may_be_weight || constant.bytes().size() < StoredValue::min_bytes)
    return constant;
  own.is_borrowed = false;
  const auto stored = std::make_shared<StoredValue>();
  TensorAccess::Storage storage{constant.dtype(), constant.shape(), nullptr, stored};
  storage.stored = stored.get();
  constant = {};
  stored->replace(TensorAccess::make(std::move(own)));
  return TensorAccess::make(std::move(storage));
}

StoredValue* stored_value(const Tensor& tensor) { return TensorAccess::storage(tensor).stored; }

Tensor paged_weight(DType dtype, const Shape& shape, std::shared_ptr<PagedBytes> bytes) {
  const auto stored = std::make_shared<StoredValue>(
      dtype, shape, [&pages = *bytes](const Tensor& into) { pages.copy_all(into.bytes()); });
  TensorAccess::Storage storage{dtype, shape, nullptr};
  storage.stored = stored.get();
  storage.pages = bytes.get();
  storage.owner = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(
      stored, std::move(bytes));
  return TensorAccess::make(std::move(storage));
}

PagedBytes* pages_of(const Tensor& tensor) { return TensorAccess::storage(tensor).pages; }

Tensor device_tensor(DType dtype, Shape shape, std::shared_ptr<DeviceBuffer> buffer) {
  const auto owner = std::make_shared<DeviceElements>(std::move(buffer));
  return TensorAccess::make({dtype, std::move(shape), nullptr, owner, false, owner.get()});
}

DeviceBuffer* device_buffer(const Tensor& tensor) {
  const DeviceElements* elements = TensorAccess::storage(tensor).device;
  return elements ? elements->buffer.get() : nullptr;
}

Tensor borrowed(const Tensor& tensor) {
  const auto owner = std::make_shared<DeviceElements>(TensorAccess::storage(tensor).device->buffer);
  return TensorAccess::make({tensor.dtype(), tensor.shape(), nullptr, owner, true, owner.get()});
}

bool is_borrowed(const Tensor& tensor) { return TensorAccess::storage(tensor).is_borrowed; }

bool claim_for_writing(const Tensor& tensor) {
  DeviceElements* elements = TensorAccess::storage(tensor).device;
  if (!elements || !TensorAccess::is_sole_holder(tensor)) return false;
  elements->host_copy = nullptr;
  return true;
}

Tensor unshared(Tensor tensor) { return is_unique(tensor) ? std::move(tensor) : tensor.clone(); }

void copy_elements(const Tensor& from, int64_t from_start, const Tensor& to, int64_t to_start,
                   int64_t count) {
  if (from.dtype() != to.dtype() || std::min({from_start, to_start, count}) < 0 ||
      from_start + count > from.count() || to_start + count > to.count()) {
    fail(Code::internal, "cannot copy ", count, " elements from ", type_text(from), " to ",
         type_text(to));
  }
  if (from.dtype() == DType::string) {
    std::copy_n(from.data<std::string>().data() + from_start, count,
                to.data<std::string>().data() + to_start);
  } else if (is_handle(from.dtype())) {
    std::copy_n(objects_of(from).data() + from_start, count, objects_of(to).data() + to_start);
  } else {
    const std::size_t size = size_of(from.dtype());
    std::copy_n(from.bytes().data() + from_start * size, count * size,
                to.bytes().data() + to_start * size);
  }
}

void require_destination(const Tensor& destination, DType dtype, const Shape& shape) {
  if (destination.dtype() == dtype && destination.shape() == shape) return;
  fail(Code::invalid_argument, "a result of ", dtype, shape,
       " cannot be written into an output of ", type_text(destination));
}

void write_over(const Tensor& destination, const Tensor& value) {
  if (destination.bytes().data() != value.bytes().data())
    copy_elements(value, 0, destination, 0, value.count());
}

Dims to_ints(const Tensor& tensor) {
  require(is_integer(tensor.dtype()), "expected integers, got ", tensor.dtype());
  Dims values(tensor.count());
  converter(tensor.dtype(), i64)(tensor.bytes().data(), values.data(), tensor.count());
  return values;
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() == DType::string) {
    return std::ranges::equal(a.data<std::string>(), b.data<std::string>());
  }
  return a.count() == 0 || a.bytes().data() == b.bytes().data() ||
         std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

std::size_t text_bytes(const Tensor& tensor) {
  std::size_t bytes = 0;
  if (tensor.dtype() == DType::string) {
    for (const std::string& text : tensor.data<std::string>()) bytes += text.size();
  }
  return bytes;
}

std::string type_text(const Tensor& tensor) { return cat(tensor.dtype(), tensor.shape()); }

}  // namespace weft
