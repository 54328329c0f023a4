#pragma once

#include <absl/container/flat_hash_set.h>

#include "graph/ir/node.h"

namespace weft {

// Finds common subexpressions: pure nodes with the same op, inputs, attributes and device.
class CommonNodes {
 public:
  // An earlier node that does the same, or else `node` once it is added to `function`.
  Node* find_or_add(Node node, Function& function);

 private:
  // It holds the hash, so that growing the table reads no node.
  struct Entry {
    std::size_t hash;
    Node* node;

    bool operator==(const Entry& other) const;
    template <class Hash>
    friend Hash AbslHashValue(Hash state, const Entry& entry) {
      return Hash::combine(std::move(state), entry.hash);
    }
  };
  absl::flat_hash_set<Entry> entries_;
};

}  // namespace weft
