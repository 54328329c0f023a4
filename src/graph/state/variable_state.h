#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "core/object.h"
#include "core/stored_value.h"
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
  // Whoever changes it holds the lock alone; readers share that.
  StoredValue value;
};

}  // namespace weft
