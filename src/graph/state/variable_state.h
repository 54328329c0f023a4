#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "core/object.h"
#include "graph/ir/node.h"

namespace weft {

// Readers that come after a waiting writer wait for it, so overlapping steps cannot keep it out.
// Whoever changes a variable holds its lock alone, so counting such locks tells when it may have.
// Locking throws if the thread's step is interrupted meanwhile.
class VariableMutex {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }
  void lock_shared() {
    if (waiting_writers_.load(std::memory_order_relaxed) > 0 || !mutex_.try_lock_shared())
      wait_to_read();
  }
  void unlock_shared() { mutex_.unlock_shared(); }
  // No two variables ever have the same. The caller holds the lock.
  std::uint64_t version() const { return version_; }

 private:
  void wait_to_read();

  std::shared_timed_mutex mutex_;
  std::atomic<int> waiting_writers_ = 0;
  // Held by the writer that is next.
  std::timed_mutex gate_;
  std::uint64_t version_ = 0;
};

// A variable's tensor. While steps read only a packed form of it, it gives its own memory back.
// Whoever changes it holds the variable's lock alone; readers share that.
class StoredValue {
 public:
  // Writes the elements into a tensor of this type.
  using Unpacker = std::function<void(const Tensor& into)>;

  // For its dtype and shape alone. Empty until it is initialised.
  const Tensor& outline() const { return tensor_; }
  // From then on, the elements stay in place. They may be changed only while it is unique.
  Tensor& in_place() {
    if (!is_pinned_.load(std::memory_order_acquire)) pin();
    return tensor_;
  }
  // The tensor, or an unpacked copy.
  Tensor shared() const;
  // Gives the outline of the old one.
  Tensor replace(Tensor tensor);
  // Does nothing if anything else reads the elements.
  void hollow(Unpacker unpack);

 private:
  void pin();

  Tensor tensor_;
  std::atomic<bool> is_pinned_ = false;
  mutable std::mutex mutex_;
  // Set while it is hollow.
  Unpacker unpack_;
};

// The resource behind a variable's handle.
struct VariableState final : Object {
  static constexpr const char* kind_name = "a variable";

  VariableState(std::string variable_name, DType variable_dtype)
      : name(std::move(variable_name)), dtype(variable_dtype) {}
  const char* kind() const override { return kind_name; }

  // Throws FAILED_PRECONDITION if there is no value yet. The caller holds `mutex`.
  void require_initialized() const;
  [[noreturn]] void refuse_as_uninitialized() const;
  // These lock `mutex` themselves.
  Tensor snapshot() const;
  void assign(Tensor replacement);
  // Keeps the tensor itself, which others may hold too if they never write to it.
  void share(Tensor replacement);

  const std::string name;
  const DType dtype;
  // Whoever locks several variables locks them in the order of their addresses.
  mutable VariableMutex mutex;
  StoredValue value;
};

}  // namespace weft
