#include "graph/variable_state.h"

#include "core/tensors.h"

namespace weft {

void VariableMutex::lock() {
  static std::atomic<std::uint64_t> versions;
  if (!mutex_.try_lock()) {
    ++waiting_writers_;
    const std::lock_guard next(gate_);
    mutex_.lock();
    --waiting_writers_;
  }
  version_ = versions.fetch_add(1, std::memory_order_relaxed) + 1;
}

void VariableState::require_initialized() const {
  if (value) return;
  fail(Code::failed_precondition, "the variable ", quote(name),
       " is uninitialized: restore it from a checkpoint, or run its initializer");
}

Tensor VariableState::snapshot() const {
  const std::shared_lock lock(mutex);
  require_initialized();
  return value;
}

void VariableState::assign(Tensor replacement) { share(unshared(std::move(replacement))); }

void VariableState::share(Tensor replacement) {
  require(replacement.dtype() == dtype, "cannot assign ", replacement.dtype(), " to the variable ",
          quote(name), " of ", dtype);
  const std::lock_guard lock(mutex);
  std::swap(value, replacement);
}

}  // namespace weft
