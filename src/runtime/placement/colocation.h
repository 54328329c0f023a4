#pragma once

#include <numeric>

#include "core/dtypes.h"
#include "runtime/placement/colocation_hints.h"

namespace weft {

// Sets of nodes that must share a device.
class Colocation {
 public:
  explicit Colocation(const Function& function) : parent_(function.nodes.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (const Node& node : function.nodes) {
      for (const Output& input : node.inputs) {
        if (is_handle(input.type().dtype)) join(node.id, input.node->id);
      }
    }
    for (const auto& [node, other] : colocation_hints(function)) join(node->id, other->id);
  }

  int group_of(int id) {
    while (parent_[id] != id) id = parent_[id] = parent_[parent_[id]];
    return id;
  }

  void join(int a, int b) { parent_[group_of(a)] = group_of(b); }

 private:
  std::vector<int> parent_;
};

}  // namespace weft
