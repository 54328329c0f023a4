#pragma once

// Which values of a function differ from one example to the next.

#include <map>
#include <vector>

#include "graph/ir/node.h"

namespace weft {

using Mask = std::vector<bool>;

// It remembers its answers, so the functions must outlive it.
class Variation {
 public:
  // Which outputs vary, if these inputs do. A loop's outputs stand for its variables.
  Mask of_outputs(const Node& node, const Mask& inputs);
  const Mask& of_results(const Function& function, const Mask& parameters);

  // Whether the node, or one in its functions, gives another value each time that it runs.
  bool draws(const Node& node);

 private:
  Mask of_loop(const Node& node, Mask variables);

  std::map<std::pair<const Function*, Mask>, Mask> results_;
  std::map<const Function*, bool> draws_;
};

inline bool any_set(const Mask& mask) { return mask != Mask(mask.size()); }

// Whether a node in it, at any depth, changes state: any, or only what is behind a handle.
enum class Changes { anything, resources };
bool changes(const Function& function, Changes what);

}  // namespace weft
