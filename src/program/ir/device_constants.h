#pragma once

#include <map>
#include <mutex>

#include "program/ir/device.h"

namespace weft {

// The programs for all of a graph's shapes share one copy of each constant. Thread-safe.
class DeviceConstants {
 public:
  std::shared_ptr<const Tensor> in(DeviceMemory& memory, const Tensor& value) {
    const std::lock_guard lock(mutex_);
    if (by_host_memory_.size() >= next_sweep_) {
      std::erase_if(by_host_memory_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * by_host_memory_.size() + 64;
    }
    auto& known = by_host_memory_[{value.bytes().data(), value.bytes().size()}];
    std::shared_ptr<const Constant> constant = known.lock();
    if (!constant)
      known = constant = std::make_shared<const Constant>(Constant{value, memory.copy(value)});
    return {constant, &constant->copy};
  }

 private:
  struct Constant {
    // Held, so that no other constant can come to have its address.
    Tensor value;
    Tensor copy;
  };

  std::mutex mutex_;
  std::map<std::pair<const std::byte*, std::size_t>, std::weak_ptr<const Constant>> by_host_memory_;
  std::size_t next_sweep_ = 0;
};

}  // namespace weft
