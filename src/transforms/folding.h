#pragma once

#include <optional>

#include "transforms/passes.h"

namespace weft {

// Computes the nodes whose inputs are all constants, within a budget of memory.
class ConstantFolder {
 public:
  explicit ConstantFolder(const Evaluator& evaluate) : evaluate_(evaluate) {}

  // Empty if the node should stay. One that fails stays, since a step might never run it.
  std::optional<Tensors> fold(const Node& node);

 private:
  const Evaluator& evaluate_;
  std::int64_t bytes_left_ = std::int64_t{64} << 20;
};

}  // namespace weft
