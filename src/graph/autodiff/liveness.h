#pragma once

// Which values of a function are dead or alive together, where it has Switches.

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "graph/ir/node.h"
#include "weft/value.h"

namespace weft {

// Its answers err on the safe side: values may be alive together although it cannot tell.
class Liveness {
 public:
  // It knows the nodes that `function` has now.
  explicit Liveness(const Function& function);

  bool may_be_dead(const Node& node) const;
  // Whether `node` runs whenever `input` is alive.
  bool follows(const Node& node, Output input) const;

 private:
  // A predicate and the side that it must take, or a node and `is_alive`.
  using Condition = std::pair<Output, int>;
  using Conditions = std::shared_ptr<const std::set<Condition>>;
  static constexpr int is_alive = 2;

  Conditions of_output(Output output) const;
  Conditions of_node(const Node& node) const;
  Conditions of_merge(const Node& node) const;

  const Conditions none_ = std::make_shared<std::set<Condition>>();
  // What must all hold for a node to run, by id. Empty if there is no Switch.
  std::vector<Conditions> conditions_;
};

// `value` if it is alive and otherwise what `fallback` adds, and an i32 that is zero for the first.
Values alive_or(const Value& value, const std::function<Value()>& fallback);

}  // namespace weft
