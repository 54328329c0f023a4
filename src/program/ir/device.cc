#include "program/ir/device.h"

#include "core/device_buffer.h"

namespace weft {

void Executable::enqueue(std::span<const Tensor> arguments) const {
  std::vector<std::byte*> memory;
  for (const Tensor& argument : arguments) memory.push_back(argument.bytes().data());
  launch(memory);
}

Tensor DeviceMemory::own(Tensor tensor) {
  return holds(tensor) && claim_for_writing(tensor) ? std::move(tensor) : copy(tensor);
}

}  // namespace weft
