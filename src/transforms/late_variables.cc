#include <algorithm>
#include <numeric>

#include "graph/op/state_use.h"
#include "transforms/passes.h"

namespace weft {
namespace {

// One bit for each of the first waits that depend on no variable and are never dead.
using Waits = std::uint64_t;
constexpr std::size_t max_waits = 64;

struct Facts {
  bool is_early = true;
  // Those that it comes after, and those that all its uses do, if it has any.
  Waits after = 0;
  std::optional<Waits> uses_after;
};

template <class Visitor>
void for_each_source(const Node& node, Visitor visit) {
  for (const Output& input : node.inputs) visit(*input.node);
  for (const Node* source : node.control_inputs) visit(*source);
}

}  // namespace

std::shared_ptr<Function> use_variables_late(Function&& function) {
  std::vector<Node*> waits;
  std::vector<Facts> facts(function.nodes.size());
  for (Node& node : function.nodes) {
    Facts& own = facts[node.id];
    own.is_early = !uses_variables(node) && node.op->def.role != Role::fork;
    for_each_source(node, [&](const Node& source) {
      own.is_early &= facts[source.id].is_early;
      own.after |= facts[source.id].after;
    });
    if (!own.is_early || !may_wait(node) || waits.size() == max_waits) continue;
    own.after |= Waits{1} << waits.size();
    waits.push_back(&node);
  }

  for (std::size_t id = facts.size(); id-- > 0;) {
    Node& node = function.nodes[id];
    const Facts& own = facts[id];
    // A group of effects is no use of them.
    if (node.is("NoOp") && !own.uses_after) continue;
    // What it gives to a queue may be what another wait needs.
    const Waits late = may_wait(node) ? 0 : own.uses_after.value_or(0);
    const Waits before = node.is("NoOp") ? late : own.after | late;
    for_each_source(node, [&](const Node& source) {
      std::optional<Waits>& theirs = facts[source.id].uses_after;
      theirs = theirs.value_or(before) & before;
    });
    if (!uses_variables(node)) continue;
    for (std::size_t i = 0; i < waits.size(); ++i) {
      if ((late & ~own.after) >> i & 1) node.control_inputs.push_back(waits[i]);
    }
  }

  const std::vector<bool> leads_to_wait = ancestors(function, waits);
  std::vector<int> order(facts.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](int id) -> bool { return leads_to_wait[id]; });
  return rearranged(std::move(function), order);
}

}  // namespace weft
