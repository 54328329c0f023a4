#include "graph/build/function_copy.h"

#include <algorithm>
#include <functional>
#include <map>

#include "core/text.h"
#include "graph/ir/types.h"
#include "graph/op/resolve.h"

namespace weft {
namespace {

// Differentiation puts a call around a loop, to give it more variables. Copies leave such calls
// out, or they would nest deeper with each gradient that is taken.
const Node* wrapped_loop(const Node& node) {
  if (node.defect || !node.op || node.op->def.role != Role::call) return nullptr;
  const Function& function = *node.attr<FunctionRef>("f");
  if (function.results.empty() || function.results.size() != node.outputs.size() ||
      function.parameters.size() != node.inputs.size()) {
    return nullptr;
  }
  Node* loop = function.results[0].node;
  for (int i = 0; i < std::ssize(function.results); ++i) {
    if (function.results[i] != Output{loop, i}) return nullptr;
  }
  for (const Node& other : function.nodes) {
    if (&other == loop || other.is("ReadVariableOp")) continue;
    if (!functions_of(other).empty() || touches_state(other)) return nullptr;
  }
  const bool fits = loop->op && loop->outputs.size() == node.outputs.size();
  return fits && loop->op->def.role == Role::loop ? loop : nullptr;
}

class Copier {
 public:
  using Adder = std::function<Node*(Node copy, const Node& original)>;
  // Gives an output's stand-in. It is called once, when the output is first used.
  using Supplier = std::function<Output()>;

  Copier(const Function& source, Adder add)
      : source_(source), add_(std::move(add)), copies_(source.nodes.size()) {}

  void bind(Output output, Supplier supply) { bindings_[output] = {std::move(supply)}; }

  void copy(std::span<const Output> results, std::span<Node* const> effects) {
    const std::vector<bool> needed = find_needed(results, effects);
    for (const Node& node : source_.nodes) {
      if (needed[node.id]) copies_[node.id] = copy_node(node);
    }
  }

  Output operator()(Output output) {
    const auto found = bindings_.find(output);
    if (found == bindings_.end()) return {copies_[output.node->id], output.index};
    Binding& binding = found->second;
    if (!binding.output.node) binding.output = binding.supply();
    return binding.output;
  }

  Node* operator()(Node* node) {
    return is_parameter(*node) ? (*this)(Output{node, 0}).node : copies_[node->id];
  }

 private:
  struct Binding {
    Supplier supply;
    Output output;
  };

  static bool is_parameter(const Node& node) { return node.is("_Arg") && node.outputs.size() == 1; }

  std::vector<bool> find_needed(std::span<const Output> results, std::span<Node* const> effects) {
    std::vector<bool> needed(source_.nodes.size());
    const auto need_output = [&](Output output) {
      if (!bindings_.contains(output)) needed[output.node->id] = true;
    };
    const auto need_node = [&](Node* node) {
      is_parameter(*node) ? need_output({node, 0}) : void(needed[node->id] = true);
    };
    std::ranges::for_each(results, need_output);
    std::ranges::for_each(effects, need_node);
    for (auto node = source_.nodes.rbegin(); node != source_.nodes.rend(); ++node) {
      if (!needed[node->id]) continue;
      std::ranges::for_each(node->inputs, need_output);
      std::ranges::for_each(node->control_inputs, need_node);
    }
    return needed;
  }

  Node* copy_node(const Node& node) {
    Node copy = node;
    for (Output& input : copy.inputs) input = (*this)(input);
    for (Node*& input : copy.control_inputs) input = (*this)(input);
    const Node* loop = wrapped_loop(node);
    return loop ? unwrap(copy, *loop) : add_(std::move(copy), node);
  }

  Node* unwrap(const Node& wrapper, const Node& loop) {
    const Function& function = *loop.owner;
    Copier inner(function, [&](Node copy, const Node& original) {
      copy.name = &original == &loop ? wrapper.name : cat(wrapper.name, '/', copy.name);
      if (copy.device.empty()) copy.device = wrapper.device;
      if (&original == &loop) copy.outputs = wrapper.outputs;
      if (&original == &loop || original.is("ReadVariableOp")) {
        copy.control_inputs.insert(copy.control_inputs.end(), wrapper.control_inputs.begin(),
                                   wrapper.control_inputs.end());
      }
      return add_(std::move(copy), original);
    });
    for (std::size_t i = 0; i < wrapper.inputs.size(); ++i) {
      inner.bind({function.parameters[i], 0}, [&wrapper, i] { return wrapper.inputs[i]; });
    }
    inner.copy(function.results, {});
    return inner(function.results[0]).node;
  }

  const Function& source_;
  Adder add_;
  std::vector<Node*> copies_;
  std::map<Output, Binding> bindings_;
};

// Runs the shape rule again if the copy's inputs say more than the original's did.
void specialize(Node& copy, const Node& original) {
  const auto is_unchanged = [](Output a, Output b) {
    return same_type(a.type(), b.type()) && !constant_value(a) == !constant_value(b);
  };
  if (!std::ranges::equal(copy.inputs, original.inputs, is_unchanged)) refine_outputs(copy);
}

// `argument`, with what the function knows of it as well.
Output fit_argument(GraphState& graph, const Value& argument, const TensorType& declared) {
  const Output output = local_output(graph, argument);
  const TensorType type = refined_type(declared, output.type());
  require(type.dtype == argument.dtype(), "its function takes ", type.dtype, " for ",
          quote(argument.name()), ", which is ", argument.dtype());
  if (same_type(type, output.type())) return output;
  Node* identity = add_node(graph, "Identity", {argument}, {}, {});
  identity->outputs[0] = type;
  return {identity, 0};
}

}  // namespace

void refine_outputs(Node& node) {
  if (node.defect) return;
  const std::vector<TensorType> known = node.outputs;
  try {
    infer_static_shapes(node);
  } catch (const Error&) {
    // It may never run. If it does, the real shapes are checked.
  }
  for (std::size_t i = 0; i < known.size(); ++i) {
    node.outputs[i] = refined_type(known[i], node.outputs[i]);
  }
}

Function& current_function(GraphState& graph) {
  // A function has no results until its builder is done, so this changes nothing.
  return graph.building ? *graph.building->finish({}) : graph.main;
}

Output local_output(GraphState& graph, const Value& value) {
  return GraphAccess::output(graph.building ? graph.building->capture(value) : value);
}

InlinedFunction inline_function(const Graph& graph, const Function& function,
                                const Values& arguments) {
  GraphState& state = GraphAccess::state(graph);
  Function& target = current_function(state);
  const NodeSettings settings = state.settings.back();
  const bool is_main = &target == &state.main;
  Copier copier(function, [&](Node copy, const Node& original) {
    copy.name = settings.prefix + copy.name;
    if (is_main) copy.name = state.names.claim(copy.name);
    if (copy.device.empty()) copy.device = settings.device;
    if (!copy.where.file) copy.where = settings.where;
    copy.control_inputs.insert(copy.control_inputs.end(), settings.after.begin(),
                               settings.after.end());
    specialize(copy, original);
    Node* added = target.add(std::move(copy));
    if (is_main) state.names.bind(added);
    return added;
  });
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Output parameter{function.parameters[i], 0};
    copier.bind(parameter,
                [&, i, parameter] { return fit_argument(state, arguments[i], parameter.type()); });
  }
  copier.copy(function.results, function.effects);
  InlinedFunction inlined;
  for (const Output& result : function.results) {
    inlined.results.push_back(GraphAccess::value(copier(result)));
  }
  for (Node* effect : function.effects) inlined.effects.push_back(copier(effect));
  return inlined;
}

std::shared_ptr<Function> extract_function(std::string name, const Values& parameters,
                                           const Values& results, std::span<Node* const> effects) {
  auto function = std::make_shared<Function>();
  function->name = std::move(name);
  const Function& source = *GraphAccess::output(parameters.at(0)).node->owner;
  Copier copier(source, [&](Node copy, const Node&) { return function->add(std::move(copy)); });
  for (const Value& value : parameters) {
    const Output output = GraphAccess::output(value);
    Node* parameter = append_parameter(*function, output.type(), source.graph->registry);
    copier.bind(output, [parameter] { return Output{parameter, 0}; });
  }
  for (const Value& result : results) function->results.push_back(GraphAccess::output(result));
  copier.copy(function->results, effects);
  for (Output& result : function->results) result = copier(result);
  for (Node* effect : effects) function->effects.push_back(copier(effect));
  make_names_unique(*function);
  return function;
}

Node* append_parameter(Function& function, const TensorType& type, const Registry& registry) {
  return function.parameters.emplace_back(function.add({
      .name = cat("arg_", function.parameters.size()),
      .op_name = "_Arg",
      .attrs = {{"T", type.dtype}},
      .op = &registry.get("_Arg"),
      .outputs = {type},
  }));
}

void make_names_unique(Function& function) {
  NameTable names;
  for (Node& node : function.nodes) node.name = names.claim(node.name);
}

}  // namespace weft
