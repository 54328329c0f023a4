#include "runtime/lower/conditions.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "graph/op/registry.h"
#include "runtime/environment/remote.h"

namespace weft {
namespace {

bool may_block(const Node& node) {
  if (node.op->def.role == Role::receive) return crosses_tasks(node);
  return node.op->def.start || std::ranges::any_of(functions_of(node), [](const FunctionRef& body) {
           return std::ranges::any_of(
               body->nodes, [](const Node& inner) { return inner.op && may_block(inner); });
         });
}

// Each condition is a new fact, or two earlier conditions together. Two numbers may mean the same,
// which costs only a segment, and spares keeping a set for each node.
class Conditions {
 public:
  int fresh(int implied = 0, int also_implied = 0) {
    parts_.emplace_back(implied, also_implied);
    return static_cast<int>(parts_.size()) - 1;
  }

  int both(int a, int b) {
    if (a < b) std::swap(a, b);
    if (implies(a, b, 4)) return a;
    const auto [found, is_new] = joins_.try_emplace({a, b});
    return is_new ? found->second = fresh(a, b) : found->second;
  }

  int side(int base, Output predicate, int taken) {
    const auto [found, is_new] = sides_.try_emplace({base, predicate, taken});
    return is_new ? found->second = fresh(base) : found->second;
  }

 private:
  bool implies(int a, int b, int depth) const {
    if (b == 0 || a == b) return true;
    return a > b && depth > 0 &&
           (implies(parts_[a].first, b, depth - 1) || implies(parts_[a].second, b, depth - 1));
  }

  std::vector<std::pair<int, int>> parts_{1};
  absl::flat_hash_map<std::pair<int, int>, int> joins_;
  absl::flat_hash_map<std::tuple<int, Output, int>, int> sides_;
};

}  // namespace

std::vector<int> find_conditions(const Function& function) {
  Conditions conditions;
  std::vector<int> of_node;
  for (const Node& node : function.nodes) {
    const Role role = node.op->def.role;
    int condition = role == Role::receive && !crosses_tasks(node) ? of_node[sender_of(node).id] : 0;
    for (const auto& [source, index] : node.inputs) {
      const int base = of_node[source->id];
      const bool is_side = source->op->def.role == Role::fork;
      condition = conditions.both(condition,
                                  is_side ? conditions.side(base, source->inputs[1], index) : base);
    }
    for (const Node* source : node.control_inputs)
      condition = conditions.both(condition, of_node[source->id]);
    // These are alive although some of their inputs are not.
    if (role == Role::join || role == Role::trigger) condition = conditions.fresh();
    of_node.push_back(may_block(node) ? conditions.fresh(condition) : condition);
  }
  return of_node;
}

}  // namespace weft
