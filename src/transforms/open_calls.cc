#include "transforms/open_calls.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <utility>

#include "graph/build/function_copy.h"
#include "graph/build/successors.h"

namespace weft {
namespace {

// What all that the call does must come after. A dead argument kills the whole call.
std::vector<Node*> gates_of(Node& call, GraphState& graph) {
  std::vector<Node*> gates = call.control_inputs;
  const std::vector<bool> is_before = ancestors(graph.main, std::array{&call});
  const bool may_be_dead = std::ranges::any_of(graph.main.nodes, [&](const Node& node) {
    return is_before[node.id] && node.op && node.op->def.role == Role::fork;
  });
  for (std::size_t i = 0; may_be_dead && i < call.inputs.size(); ++i)
    gates.push_back(add_node(graph, "Identity", {GraphAccess::value(call.inputs[i])}, {}, {}));
  return gates;
}

// An inner call leaves several nodes with its name, which its first result keeps.
std::vector<std::string> claim_names(const Function& inside, NameTable& taken) {
  std::vector<std::string> names(inside.nodes.size());
  NameTable seen;
  for (const Node& node : inside.nodes) {
    if (!node.is("_Arg") && !node.outputs.empty() && !seen.find(node.name)) {
      seen.bind(output_of(node).node);
      names[node.id] = taken.claim(node.name);
    }
  }
  for (const Node& node : inside.nodes) {
    if (!node.is("_Arg") && names[node.id].empty()) names[node.id] = taken.claim(node.name);
  }
  return names;
}

class Opener {
 public:
  Opener(Node& call, const Function& inside)
      : call_(call), inside_(inside), graph_(*call.owner->graph), copies_(inside.nodes.size()) {}

  void run() {
    const std::size_t count = graph_.main.nodes.size();
    add_inside();
    succeed(call_, forwarding_call());
    for (std::size_t id = call_.id + 1; id < count; ++id) follow_inputs(graph_.main.nodes[id]);
    follow_in_records(graph_);
  }

 private:
  Output copy_of(const Output& value) const {
    const Output copy = copies_[value.node->id];
    return {copy.node, copy.index + value.index};
  }

  void add_inside() {
    const std::vector<Node*> gates = gates_of(call_, graph_);
    const std::vector<std::string> names = claim_names(inside_, graph_.names);
    for (std::size_t i = 0; i < call_.inputs.size(); ++i)
      copies_[inside_.parameters[i]->id] = call_.inputs[i];
    const auto is_parameter = [](const Output& input) { return input.node->is("_Arg"); };
    for (const Node& node : inside_.nodes) {
      if (copies_[node.id].node) continue;
      Node copy = node;
      copy.name = names[node.id];
      for (Output& input : copy.inputs) input = copy_of(input);
      for (Node*& input : copy.control_inputs) input = copies_[input->id].node;
      if (std::ranges::all_of(node.inputs, is_parameter))
        copy.control_inputs.insert(copy.control_inputs.end(), gates.begin(), gates.end());
      refine_outputs(copy);
      copies_[node.id] = {graph_.main.add(std::move(copy)), 0};
      graph_.names.bind(copies_[node.id].node);
    }
  }

  // It gives the results under the call's name, after the effects. Unlike an IdentityN, it needs
  // only those that a step uses.
  Node forwarding_call() const {
    FunctionBuilder forward(GraphAccess::graph(graph_), call_.attr<FunctionRef>("f")->name);
    Node call = call_;
    call.inputs.clear();
    Values parameters;
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      call.inputs.push_back(copy_of(inside_.results[i]));
      parameters.push_back(forward.parameter(call.outputs[i]));
    }
    for (const Node* effect : inside_.effects)
      call.control_inputs.push_back(copies_[effect->id].node);
    std::erase_if(call.attrs, [](const auto& attr) { return attr.first.starts_with('_'); });
    set_attr(call.attrs, "f", make_attr(FunctionRef(forward.finish(parameters))));
    set_attr(call.attrs, "Tin", call_.attr("Tout"));
    return call;
  }

  Node& call_;
  const Function& inside_;
  GraphState& graph_;
  // By the id of each node inside: its copy's first output, or a parameter's argument.
  std::vector<Output> copies_;
};

}  // namespace

void open_call(Node& call, const Function& inside) {
  // The caller may be building a loop's body, or under guards.
  GraphState& graph = *call.owner->graph;
  const Graph::Guard defaults = GraphAccess::guard(graph, {});
  const absl::Cleanup resume = [&, body = std::exchange(graph.building, nullptr)] {
    graph.building = body;
  };
  Opener(call, inside).run();
}

}  // namespace weft
