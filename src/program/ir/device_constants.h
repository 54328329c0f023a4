#pragma once

#include "core/weak_table.h"
#include "program/ir/device.h"

namespace weft {

// The programs for all of a graph's shapes share one copy of each constant. Thread-safe.
class DeviceConstants {
 public:
  std::shared_ptr<const Tensor> in(DeviceMemory& memory, const Tensor& value) {
    const auto constant =
        by_host_memory_.find_or_make({value.bytes().data(), value.bytes().size()}, [&] {
          return std::make_shared<const Constant>(Constant{value, memory.copy(value)});
        });
    return {constant, &constant->copy};
  }

 private:
  struct Constant {
    // Held, so that no other constant can come to have its address.
    Tensor value;
    Tensor copy;
  };

  WeakTable<std::pair<const std::byte*, std::size_t>, const Constant> by_host_memory_;
};

}  // namespace weft
