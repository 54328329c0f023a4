#pragma once

// A saver's restore op reads a whole checkpoint, and only then copies it into the variables. Where
// that is all it does, the same can be done a tensor at a time, in half the memory.

#include <optional>
#include <string>
#include <vector>

#include "formats/checkpoint/checkpoint.h"
#include "graph/ir/node.h"
#include "weft/session.h"

namespace weft {

struct RestorePlan {
  struct Source {
    std::string key;
    // As parse_slice_spec takes it.
    std::string slice;
  };
  struct Target {
    Node* handle = nullptr;
    // A variable's value, or a table's keys and values.
    std::vector<Source> sources;
  };

  std::vector<Target> targets;
  // Whether the op does nothing else.
  bool is_complete = true;
};

RestorePlan plan_restore(Node& restore_op);
void carry_out(const RestorePlan& plan, const CheckpointReader& checkpoint, const Session& session);

}  // namespace weft
