#pragma once

#include <mutex>
#include <span>

#include "weft/tensor.h"

namespace weft {

// Notices inputs that grow by the same amount from call to call, as a decoder's caches do. Their
// next programs are best compiled in a row, which finds the compiler in the CPU's caches.
// Thread-safe.
class Growth {
 public:
  // Of inputs for which there is no program. Gives the change in each size, if it is also the one
  // before, and otherwise nothing.
  Dims note(std::span<const Tensor> inputs);
  // Makes each a tensor without elements that has grown by `change`, and notes them.
  void advance(std::span<Tensor> inputs, const Dims& change);

 private:
  std::mutex mutex_;
  Dims sizes_, change_;
};

}  // namespace weft
