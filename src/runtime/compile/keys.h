#pragma once

// Programs are found by lists of numbers.

#include <cstring>

#include "core/dims.h"
#include "weft/tensor.h"

namespace weft {

inline void append_bytes(Dims& key, std::span<const std::byte> bytes) {
  key.push_back(std::ssize(bytes));
  const std::size_t start = key.size();
  key.resize(start + ceil_div(std::ssize(bytes), sizeof(int64_t)));
  if (!bytes.empty()) std::memcpy(key.data() + start, bytes.data(), bytes.size());
}

inline void append_value(Dims& key, const Tensor& tensor) {
  if (tensor.dtype() != DType::string) return append_bytes(key, tensor.bytes());
  for (const std::string& text : tensor.data<std::string>())
    append_bytes(key, std::as_bytes(std::span(text)));
}

}  // namespace weft
