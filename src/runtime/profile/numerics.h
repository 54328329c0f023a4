#pragma once

#include "graph/ir/node.h"

namespace weft {

// Watches one run of a node for NaNs and infinities that its inputs did not bring.
class NumericsCheck {
 public:
  NumericsCheck(const Node& node, std::span<const Tensor> inputs);

  // Throws if the outputs, or the variables that the node took, have gained one.
  void finish(const Tensors& outputs) const;

 private:
  enum class Worst { finite, infinity, nan };
  static Worst worst_of(const Tensor& tensor);

  const Node& node_;
  Tensors handles_;
  Worst before_ = Worst::finite;
};

}  // namespace weft
