#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "graph/ir/node.h"

namespace weft {

// A loop that counts, reads the rows of tensors in order, and stacks rows up, as a recurrent layer
// does. Its lists need never exist, and its body is one program whatever its length.
struct ScanLoop {
  // It goes on while each counter is below its limit, which is from outside or a constant.
  struct Bound {
    Output start, limit;
  };
  // A row of `tensor`, at a counter from `start`.
  struct Read {
    Output row, tensor, start, element_shape;
  };
  struct Collected {
    // The Reserve or Empty node that made the list, and the Stack nodes that read it.
    const Node* maker;
    std::vector<const Node*> stacks;
    Output row;
    // Where the first row goes, unless they are pushed.
    std::optional<Output> start;
    // Whether all go to that same place.
    bool keeps_last = false;
  };

  const Node* loop;
  std::vector<Bound> bounds;
  std::vector<Read> reads;
  std::vector<Collected> collected;
  // By number, the loop variables that are not lists, less counters that only count.
  std::vector<int> invariants, states;
  // The body's nodes that compute, and those among them that can take many rows at once.
  std::vector<const Node*> nodes, lifted;
};

// The nodes that take each value.
using Users = absl::flat_hash_map<Output, std::vector<const Node*>>;

// For a loop that can be unrolled. `users` has an entry for each of its outputs that is wanted.
std::optional<ScanLoop> as_scan(const Node& loop, const Users& users);

}  // namespace weft
