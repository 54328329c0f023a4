#pragma once

#include <mutex>

#include "weft/tensor.h"

namespace weft::zoo {

// Memory for weights that are read where they lie. They are packed closely, and away from the heap,
// whose holes would stay resident. Thread-safe. Its tensors may outlive it.
class Arena {
 public:
  // Of zeros.
  Tensor allocate(DType dtype, const Shape& shape);
  // The tensor if it is one of those, and otherwise a copy that is.
  Tensor keep(const Tensor& tensor);

 private:
  struct Region {
    std::span<std::byte> bytes;
    std::shared_ptr<void> owner;
  };

  std::mutex mutex_;
  std::vector<Region> regions_;
  // Of the last region.
  std::size_t used_ = 0;
};

}  // namespace weft::zoo
