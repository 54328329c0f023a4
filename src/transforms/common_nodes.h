#pragma once

#include <absl/container/flat_hash_set.h>

#include "graph/node.h"

namespace weft {

// Finds common subexpressions: pure nodes with the same op, inputs, attributes and device.
class CommonNodes {
 public:
  // An earlier node that does the same, or null.
  Node* find(const Node& node) const;
  void remember(Node* node);

 private:
  struct Hash {
    std::size_t operator()(const Node* node) const;
  };
  struct Same {
    bool operator()(const Node* a, const Node* b) const;
  };
  absl::flat_hash_set<Node*, Hash, Same> nodes_;
};

}  // namespace weft
