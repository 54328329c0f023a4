#include "graph/autodiff/forward.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "graph/autodiff/differentiate.h"
#include "graph/autodiff/paths.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/build/derived_nodes.h"
#include "graph/build/function_copy.h"
#include "graph/build/functional.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

std::vector<Output> outputs_behind(const Values& values) {
  std::vector<Output> outputs;
  for (const Value& value : values) outputs.push_back(GraphAccess::output(value));
  return outputs;
}

// The entries of `values` where `mask` has one.
Values where_present(const Values& mask, const Values& values) {
  Values chosen;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) chosen.push_back(values[i]);
  }
  return chosen;
}

// Gradients are linear in their seeds, so their own gradient by those is the tangent, whatever
// values the seeds have.
Values transpose_gradients(const Values& ys, const Values& xs, const Values& tangents) {
  Values seeds;
  for (const Value& y : ys) seeds.push_back(zero_gradient(y));
  const Values gradients = differentiate(ys, seeds, xs);
  return differentiate(where_present(gradients, gradients), where_present(gradients, tangents),
                       seeds);
}

// Works on a copy in a function of its own, where no input depends on another and the passes do not
// walk the rest of the graph. Only what comes after the copy is kept.
Values tangents_from_gradient(const Forward& op) {
  Graph graph = op.graph();
  Values arguments;
  Dims reached;
  std::shared_ptr<Function> function;
  {
    FunctionBuilder builder(graph, "tangent", FunctionBuilder::Order::by_edges);
    Values parameters, inputs, tangents, ys;
    const auto take = [&](const Value& argument) {
      arguments.push_back(argument);
      return parameters.emplace_back(builder.parameter(GraphAccess::output(argument).type()));
    };
    for (int i = 0; i < op.input_count(); ++i) {
      const Tensor* value = constant_value(op.node().inputs[i]);
      inputs.push_back(value && !op.has_dx(i) ? graph.constant(*value, {}) : take(op.in(i)));
      if (op.has_dx(i)) tangents.push_back(take(op.dx(i)));
    }
    const Values outputs = copy_onto(GraphAccess::state(graph), op.node(), inputs);
    for (int i = 0; i < op.output_count(); ++i) {
      arguments.push_back(op.out(i));
      parameters.push_back(outputs[i]);
      if (op.wants(i)) ys.push_back(outputs[i]);
    }
    const Values found = transpose_gradients(ys, where_present(op.dxs(), inputs), tangents);
    for (int i = 0, next = 0; i < op.output_count(); ++i) {
      if (op.wants(i) && found[next++]) reached.push_back(i);
    }
    function = extract_function("tangent", parameters, where_present(found, found), {});
  }
  const Values results = inline_function(graph, *function, arguments).results;
  Values tangents(op.output_count());
  for (std::size_t i = 0; i < reached.size(); ++i) tangents[reached[i]] = results[i];
  return tangents;
}

Values output_tangents(const Forward& op) {
  const Node& node = op.node();
  if (node.defect) throw Error(*node.defect);
  const OpDef& def = node.op->def;
  if (def.role == Role::parameter) return op.dxs();
  if (has_own_gradient(node)) return tangents_from_gradient(op);
  if (def.gradient == no_gradient || def.reads_only_shapes) return Values(op.output_count());
  const Values tangents = def.tangent ? def.tangent(op) : Values();
  return tangents.empty() ? tangents_from_gradient(op) : tangents;
}

// Whether its tangent cannot be had beside the node: values may be dead or pass through state, or
// the rule would run again what must run once.
bool needs_reverse_pass(const Node* node) {
  if (node->defect) return false;
  const OpDef& def = node->op->def;
  if (def.role == Role::fork || def.role == Role::join) return true;
  if (def.role == Role::parameter) return false;
  if (runs_functions(*node) && touches_state(*node)) return true;
  if (def.tangent && !runs_functions(*node)) return false;
  const std::vector<const ArgSchema*> args = input_args(*node);
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (node->inputs[i].type().dtype == DType::resource && !args[i]->is_variable) return true;
  }
  return false;
}

// The nodes on the paths, each after those that it takes inputs from.
std::vector<Node*> forward_order(const std::vector<Output>& ys, const GradientPaths& paths) {
  struct Visit {
    Node* node;
    std::size_t next_input = 0;
  };
  std::vector<Node*> order;
  std::vector<Visit> open;
  absl::flat_hash_set<Node*> seen;
  const auto enter = [&](Output output) {
    if (paths.contains(output) && seen.insert(output.node).second) open.push_back({output.node});
  };
  for (const Output& y : ys) {
    for (enter(y); !open.empty();) {
      Visit& visit = open.back();
      if (visit.next_input < visit.node->inputs.size()) {
        enter(visit.node->inputs[visit.next_input++]);
      } else {
        order.push_back(visit.node);
        open.pop_back();
      }
    }
  }
  return order;
}

class ForwardPass {
 public:
  ForwardPass(GraphState& graph, const GradientPaths& paths)
      : graph_(graph), paths_(paths), prefix_(graph.names.claim("tangents") + '/') {}

  void add(Output primal, const Value& tangent) {
    Value& total = tangents_[primal];
    total = total ? call("AddN", {total, tangent}) : tangent;
  }

  Value tangent_of(Output primal) const {
    const auto found = tangents_.find(primal);
    return found == tangents_.end() ? Value() : found->second;
  }

  void propagate(Node& node) {
    Values given;
    for (const Output& input : node.inputs) given.push_back(tangent_of(input));
    if (std::ranges::none_of(given, &Value::operator bool)) return;
    std::vector<bool> wanted;
    for (int i = 0; i < std::ssize(node.outputs); ++i)
      wanted.push_back(paths_.contains({&node, i}));
    const auto guard = GraphAccess::guard(graph_, settings_like(graph_, node, prefix_));
    try {
      const Values found = output_tangents(Forward(node, std::move(given), wanted));
      for (int i = 0; i < std::ssize(found); ++i) {
        if (!found[i] || !wanted[i]) continue;
        refine_shape(found[i], gradient_type(node.outputs[i]).shape);
        add({&node, i}, found[i]);
      }
    } catch (const Error& error) {
      throw blame(node, error);
    }
  }

 private:
  GraphState& graph_;
  const GradientPaths& paths_;
  std::string prefix_;
  absl::flat_hash_map<Output, Value> tangents_;
};

}  // namespace

Forward::Forward(Node& node, Values input_tangents, std::vector<bool> wanted)
    : OpContext(node),
      outputs_(outputs_of(&node)),
      input_tangents_(std::move(input_tangents)),
      wanted_(std::move(wanted)) {
  for (const Output& input : node.inputs) inputs_.push_back(GraphAccess::value(input));
}

Value Forward::dx(int input) const {
  return has_dx(input) ? input_tangents_[input] : zero_gradient(in(input));
}

Values Forward::apply(const Values& inputs) const {
  return apply_like(GraphAccess::state(graph()), node(), inputs);
}

Values push_forward(const Values& ys, const Values& xs, const Values& tangents) {
  if (ys.empty()) return {};
  const std::vector<Output> ends = outputs_behind(ys), starts = outputs_behind(xs);
  GradientPaths paths(ends);
  paths.restrict_to(starts);
  const std::vector<Node*> order = forward_order(ends, paths);
  if (paths.stack_pop() || std::ranges::any_of(order, needs_reverse_pass))
    return transpose_gradients(ys, xs, tangents);

  ForwardPass pass(GraphAccess::state(ys[0].graph()), paths);
  for (std::size_t i = 0; i < starts.size(); ++i) pass.add(starts[i], tangents[i]);
  for (Node* node : order) pass.propagate(*node);
  Values found;
  for (const Output& end : ends) found.push_back(pass.tangent_of(end));
  return found;
}

}  // namespace weft
