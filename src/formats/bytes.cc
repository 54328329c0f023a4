#include "formats/bytes.h"

#include <algorithm>

#include "core/tensors.h"
#include "core/text.h"

namespace weft {

Tensor tensor_from_bytes(DType dtype, const Shape& shape, std::string_view bytes) {
  if (!shape.is_static() || bytes.size() != shape.count() * size_of(dtype)) {
    fail(Code::data_loss, bytes.size(), " bytes are not a tensor of ", dtype, shape);
  }
  Tensor tensor = uninitialized(dtype, shape);
  if (dtype == boolean) {
    std::ranges::transform(bytes, tensor.data<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    bytes.copy(reinterpret_cast<char*>(tensor.bytes().data()), bytes.size());
  }
  return tensor;
}

void swap_byte_order(std::span<std::byte> bytes, std::size_t width) {
  for (std::size_t start = 0; width > 1 && start < bytes.size(); start += width) {
    std::ranges::reverse(bytes.subspan(start, width));
  }
}

}  // namespace weft
