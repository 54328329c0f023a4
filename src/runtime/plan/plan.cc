#include "runtime/plan/plan.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "graph/build/function_copy.h"
#include "graph/op/function_signature.h"
#include "graph/op/state_use.h"
#include "runtime/compile/repeated_loop.h"
#include "runtime/lower/unrolling.h"
#include "runtime/placement/placement.h"
#include "runtime/plan/clustering.h"

namespace weft {
namespace {

std::vector<FunctionRef> bodies_of(const Node& node) {
  const auto body = [&](const char* name) { return node.attr<FunctionRef>(name); };
  switch (node.op->def.role) {
    case Role::branch: return {body("else_branch"), body("then_branch")};
    case Role::select: return node.attr<std::vector<FunctionRef>>("branches");
    case Role::loop: return {body("cond"), body("body")};
    default: return {};
  }
}

// Packed copies of these would be held for the few steps until they change, as when gradients are
// accumulated. Vectors cost little, and a frozen batch norm has its updates in a branch.
absl::flat_hash_set<Output> weights_changed_in_branches(const Function& function) {
  absl::flat_hash_set<Output> weights;
  for (const Node& node : function.nodes) {
    if (node.op->def.role != Role::branch && node.op->def.role != Role::select) continue;
    for (const Output& handle : changed_handles(node)) {
      const auto& content = handle.type().content;
      if (content && content->shape.rank() > 1) weights.insert(handle);
    }
  }
  return weights;
}

class Planner {
 public:
  Planner(Plan& plan, Environment& environment, bool may_unroll)
      : plan_(plan),
        function_(*plan.function),
        environment_(environment),
        assignments_(cluster(function_, environment, may_unroll)),
        unsteady_(weights_changed_in_branches(function_)) {}

  void run() {
    create_units();
    for (int unit = Plan::exit + 1; unit < std::ssize(members_); ++unit) {
      plan_.units[unit].first_slot = plan_.slot_count;
      is_segment(unit) ? connect_segment(unit) : connect_node(unit, *members_[unit][0]);
    }
    plan_.units[Plan::exit].first_slot = plan_.slot_count;
    for (const Output& result : function_.results) connect_value(result, Plan::exit);

    for (int unit = 0; unit < std::ssize(members_); ++unit) {
      mark_last_uses(plan_.units[unit]);
      plan_.units[unit].uses_variables = std::ranges::any_of(
          members_[unit], [](const Node* node) { return uses_variables(*node); });
      if (unit > Plan::exit && plan_.pending[unit] == 0) plan_.roots.push_back(unit);
      if (!is_segment(unit)) continue;
      if (specs_[unit].has_loops) {
        plan_.units[unit].role = Role::call;
        plan_.units[unit].bodies.emplace_back(as_function(unit), environment_, false);
      }
      Device& device = device_of(*members_[unit][0], environment_);
      plan_.units[unit].segment =
          std::make_unique<Segment>(std::move(specs_[unit]), device, environment_);
    }
  }

 private:
  const Assignment& of(const Node* node) const { return assignments_[node->id]; }
  bool is_segment(int unit) const {
    return !members_[unit].empty() && of(members_[unit][0]).segment != Assignment::none;
  }

  void create_units() {
    members_.resize(Plan::exit + 1);
    absl::flat_hash_map<int, int> unit_of_segment;
    for (const Node& node : function_.nodes) {
      int unit = static_cast<int>(members_.size());
      if (of(&node).is_free || node.op->def.role == Role::parameter) {
        unit_of_.push_back(Plan::entry);
        continue;
      }
      if (of(&node).segment != Assignment::none)
        unit = unit_of_segment.try_emplace(of(&node).segment, unit).first->second;
      if (unit == std::ssize(members_)) members_.emplace_back();
      members_[unit].push_back(&node);
      unit_of_.push_back(unit);
    }
    for (int i = 0; i < std::ssize(function_.parameters); ++i)
      output_numbers_[Output{function_.parameters[i], 0}] = i;
    plan_.units.resize(members_.size());
    plan_.pending.resize(members_.size());
    specs_.resize(members_.size());
  }

  // A segment gains an output when another unit first asks for it.
  int output_number(Output value) {
    const int unit = unit_of_[value.node->id];
    if (unit != Plan::entry && !is_segment(unit)) return value.index;
    SegmentSpec& spec = specs_[unit];
    const auto [found, is_new] = output_numbers_.try_emplace(value, int(spec.outputs.size()));
    if (is_new) spec.outputs.push_back(value);
    if (is_new && of(value.node).known) spec.constants.emplace_back(value, of(value.node).known);
    return found->second;
  }

  void connect_value(Output value, int unit) {
    const int slot = plan_.slot_count++;
    ++plan_.units[unit].slot_count;
    if (of(value.node).is_free) {
      plan_.units[unit].constants.emplace_back(slot, of(value.node).known);
      return;
    }
    plan_.units[unit_of_[value.node->id]].edges.push_back({output_number(value), unit, slot});
    ++plan_.pending[unit];
  }

  void connect_order(const Node* source, int unit) {
    const int from = unit_of_[source->id];
    if (from == Plan::entry || from == unit || !ordered_.insert({from, unit}).second) return;
    plan_.units[from].edges.push_back({Unit::control, unit});
    ++plan_.pending[unit];
  }

  void connect_node(int number, const Node& node) {
    Unit& unit = plan_.units[number];
    unit.role = node.op->def.role;
    unit.node = &node;
    unit.memory = device_of(node, environment_).memory();
    for (const Output& input : node.inputs) connect_value(input, number);
    for (const Node* source : node.control_inputs) connect_order(source, number);
    for (FunctionRef& body : bodies_of(node))
      unit.bodies.emplace_back(std::move(body), environment_);
    if (environment_.optimizes() && !unit.memory && RepeatedLoop::suits(node))
      unit.repeated = std::make_shared<RepeatedLoop>(node, device_of(node, environment_),
                                                     environment_.programs);
    if (unit.role != Role::send && unit.role != Role::receive) return;
    unit.key = static_cast<int>(node.attr<std::int64_t>("key"));
    if (crosses_tasks(node)) {
      unit.peer = static_cast<int>(node.attr<std::int64_t>(peer_hint));
    } else {
      plan_.key_count = std::max(plan_.key_count, unit.key + 1);
    }
  }

  void connect_segment(int unit) {
    plan_.units[unit].node = members_[unit].back();
    SegmentSpec& spec = specs_[unit];
    absl::flat_hash_map<Output, std::size_t> input_numbers;
    absl::flat_hash_set<Output> constants;
    for (const Node* node : members_[unit]) {
      if (!of(node).known) append_with_bodies(*node, spec.nodes);
      spec.has_loops |= of(node).is_symbolic;
      for (const Node* source : node->control_inputs) connect_order(source, unit);
      const std::vector<bool> decides = inputs_that_decide_shapes(*node, assignments_);
      for (std::size_t i = 0; i < node->inputs.size(); ++i) {
        const Output input = node->inputs[i];
        if (const Tensor& known = of(input.node).known) {
          if (constants.insert(input).second) spec.constants.emplace_back(input, known);
          connect_order(input.node, unit);
        } else if (unit_of_[input.node->id] != unit) {
          const auto [found, is_new] = input_numbers.try_emplace(input, spec.inputs.size());
          if (is_new) spec.inputs.push_back({input});
          if (is_new) connect_value(input, unit);
          spec.inputs[found->second].is_key |= decides[i];
        }
      }
    }
    const auto note = [&](const Output& value) {
      if (unsteady_.contains(through_identities(value))) spec.unsteady.push_back(value);
    };
    for (const SegmentSpec::Input& input : spec.inputs) note(input.value);
    for (const auto& [value, tensor] : spec.constants) note(value);
  }

  // A copy of a segment's nodes, with its inputs and outputs.
  FunctionRef as_function(int unit) const {
    const auto function = std::make_shared<Function>();
    const Registry& registry = GraphAccess::state(environment_.graph).registry;
    absl::flat_hash_map<Output, Node*> outside;
    for (const SegmentSpec::Input& input : specs_[unit].inputs)
      outside[input.value] = append_parameter(*function, input.value.type(), registry);
    absl::flat_hash_map<const Node*, Node*> copies;
    const auto copy_of = [&](Output value) -> Output {
      if (unit_of_[value.node->id] == unit) return {copies.at(value.node), value.index};
      Node*& source = outside[value];
      // What is neither a member nor an input is known.
      if (!source)
        (source = function->add(*through_identities(value).node))->control_inputs.clear();
      return {source, 0};
    };
    for (const Node* member : members_[unit]) {
      Node node = *member;
      for (Output& input : node.inputs) input = copy_of(input);
      std::erase_if(node.control_inputs,
                    [&](const Node* source) { return !copies.contains(source); });
      for (Node*& source : node.control_inputs) source = copies.at(source);
      copies[member] = function->add(std::move(node));
    }
    for (const Output& output : specs_[unit].outputs) function->results.push_back(copy_of(output));
    return function;
  }

  static void mark_last_uses(Unit& unit) {
    absl::flat_hash_set<int> seen;
    for (std::size_t i = unit.edges.size(); i-- > 0;)
      unit.edges[i].is_last_use = seen.insert(unit.edges[i].output).second;
  }

  Plan& plan_;
  const Function& function_;
  Environment& environment_;
  std::vector<Assignment> assignments_;
  const absl::flat_hash_set<Output> unsteady_;
  // By node.
  std::vector<int> unit_of_;
  // By unit.
  std::vector<std::vector<const Node*>> members_;
  std::vector<SegmentSpec> specs_;
  absl::flat_hash_map<Output, int> output_numbers_;
  absl::flat_hash_set<std::pair<int, int>> ordered_;
};

}  // namespace

Plan::Plan(FunctionRef step_function, Environment& environment, bool may_unroll)
    : function(std::move(step_function)) {
  Planner(*this, environment, may_unroll).run();
}

}  // namespace weft
