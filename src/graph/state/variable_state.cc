#include "graph/state/variable_state.h"

#include <absl/cleanup/cleanup.h>

#include "core/interruption.h"
#include "core/tensors.h"

namespace weft {
namespace {

template <class Lock>
Lock acquired(typename Lock::mutex_type& mutex) {
  if (!Interruption::current()) return Lock(mutex);
  Lock lock(mutex, std::defer_lock);
  // ThreadSanitizer does not follow waits by the steady clock.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + Interruption::polling_period))
    Interruption::check();
  return lock;
}

}  // namespace

void VariableMutex::lock() {
  static std::atomic<std::uint64_t> versions;
  if (!mutex_.try_lock()) {
    ++waiting_writers_;
    const absl::Cleanup leave = [this] { --waiting_writers_; };
    const auto next = acquired<std::unique_lock<std::timed_mutex>>(gate_);
    acquired<std::unique_lock<std::shared_timed_mutex>>(mutex_).release();
  }
  version_ = versions.fetch_add(1, std::memory_order_relaxed) + 1;
}

void VariableMutex::wait_to_read() {
  acquired<std::unique_lock<std::timed_mutex>>(gate_).unlock();
  acquired<std::shared_lock<std::shared_timed_mutex>>(mutex_).release();
}

void VariableState::require_initialized() const {
  if (!value.outline()) refuse_as_uninitialized();
}

void VariableState::refuse_as_uninitialized() const {
  fail(Code::failed_precondition, "the variable ", quote(name),
       " is uninitialized: restore it from a checkpoint, or run its initializer");
}

Tensor VariableState::snapshot() const {
  const std::shared_lock lock(mutex);
  require_initialized();
  return value.shared();
}

void VariableState::assign(Tensor replacement) { share(unshared(std::move(replacement))); }

void VariableState::share(Tensor replacement) {
  require(replacement.dtype() == dtype, "cannot assign ", replacement.dtype(), " to the variable ",
          quote(name), " of ", dtype);
  const std::lock_guard lock(mutex);
  replacement = value.replace(std::move(replacement));
}

}  // namespace weft
