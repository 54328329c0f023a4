#pragma once

#include <memory>

#include "weft/tensor.h"

namespace weft {

// A weight, packed or not, that all sessions of the process share, if theirs have the same bytes:
// as those of one model do, however each came by it. Thread-safe.
class EqualWeight {
 public:
  // Only the result's tensor may be used afterwards.
  static std::shared_ptr<const EqualWeight> of(const Tensor& weight);
  // Lets go of it. Gives its tensor to overwrite if nobody else has it, and otherwise none.
  static Tensor take_back(std::shared_ptr<const EqualWeight> weight);

  Tensor tensor;
  std::size_t fingerprint;
};

}  // namespace weft
