#pragma once

#include "graph/ir/node.h"

namespace weft {

// Who reads the elements of each node's outputs, and which nodes may run twice.
class Readers {
 public:
  explicit Readers(const Function& function);

  // Null stands for the function's results.
  const std::vector<const Node*>& of(const Node& node) const { return readers_[node.id]; }
  // Whether it is an Identity by which a call hands a value to the backward pass.
  bool is_relay(const Node& node) const { return is_relay_[node.id]; }
  bool is_forward(const Node* reader) const;
  bool may_repeat(const Node& node) const;

 private:
  std::vector<std::vector<const Node*>> readers_;
  std::vector<bool> is_relay_, is_noise_;
};

// Has the backward pass read copies of the nodes that are dropped, by id. Each copy comes just
// before the first node that needs it.
std::shared_ptr<Function> with_repeats(std::shared_ptr<Function> function,
                                       const std::vector<bool>& is_dropped);

}  // namespace weft
