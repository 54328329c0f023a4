#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "core/text.h"
#include "graph/ir/recomputation.h"
#include "graph/op/blame.h"
#include "transforms/open_calls.h"

namespace weft {
namespace {

void require_few_enough(std::size_t nodes) {
  if (nodes > max_step_nodes)
    fail(Code::resource_exhausted, "the step has more than ", max_step_nodes, " nodes");
}

using NodeCounts = absl::flat_hash_map<const Function*, std::size_t>;

// What nests too deeply is left for the inliner, whose error names the call.
std::size_t count_inlined(const Cutout& cutout, NodeCounts& known, int depth) {
  std::size_t count = 0;
  for (const Node* node : needed_nodes(cutout)) {
    ++count;
    if (!node->op || node->op->def.role == Role::compute || depth > max_call_depth) continue;
    for (const FunctionRef& function : functions_of(*node)) {
      if (known.try_emplace(function.get(), 0).second) {
        const std::size_t inner = count_inlined(whole(*function), known, depth + 1);
        known[function.get()] = inner;
      }
      require_few_enough(count += known[function.get()]);
    }
  }
  return count;
}

// What a call has become.
struct Expansion {
  std::vector<Output> results;
  std::vector<Node*> effects;
};

// What a control input that is a call waits for.
enum class Wait { results_and_effects, effects };

class Inliner {
 public:
  Inliner(const Registry& registry, std::size_t& node_count, Wait wait,
          bool (*stays)(const Node&) = nullptr)
      : registry_(registry), node_count_(node_count), wait_(wait), stays_(stays) {}

  std::shared_ptr<Function> run(const Cutout& cutout, const Node* caller) {
    std::vector<Output> arguments;
    for (const Output& parameter : cutout.parameters) {
      Node node{.name = parameter.name(), .where = parameter.node->where};
      function_->parameters.push_back(add_intrinsic("_Arg", std::move(node), &parameter.type()));
      arguments.push_back({function_->parameters.back(), 0});
    }
    Expansion expansion = expand(cutout, arguments, caller, nullptr, 0);
    function_->results = std::move(expansion.results);
    function_->effects = std::move(expansion.effects);
    return function_;
  }

 private:
  // Where the nodes of one function have gone.
  struct Copies {
    Output operator()(const Output& value) const {
      const auto found = values.find(value);
      return found != values.end() ? found->second : Output{nodes.at(value.node), value.index};
    }
    absl::flat_hash_map<Output, Output> values;
    absl::flat_hash_map<const Node*, Node*> nodes;
  };

  Node* add(Node node) {
    require_few_enough(++node_count_);
    const auto is_doubtful = [&](const Node* input) -> bool { return may_be_dead_[input->id]; };
    may_be_dead_.push_back((node.op && node.op->def.role == Role::fork) ||
                           std::ranges::any_of(node.inputs, is_doubtful, &Output::node) ||
                           std::ranges::any_of(node.control_inputs, is_doubtful));
    return function_->add(std::move(node));
  }

  Node* add_intrinsic(std::string_view op, Node node, const TensorType* output = nullptr) {
    node.op_name = op;
    node.op = &registry_.get(op);
    if (output) {
      node.attrs = {{"T", output->dtype}};
      node.outputs = {*output};
    }
    return add(std::move(node));
  }

  Node* add_identity(const Node& call, Output value, std::vector<Node*> after) {
    Node node{.name = call.name,
              .inputs = {value},
              .control_inputs = std::move(after),
              .device = call.device};
    return add_intrinsic("Identity", std::move(node), &value.type());
  }

  Node* add_barrier(const Node& call, std::vector<Node*> after) {
    if (after.empty()) return nullptr;
    return add_intrinsic(
        "NoOp", {.name = call.name, .control_inputs = std::move(after), .device = call.device});
  }

  // Every node of the copy comes after `gate`, if there is one.
  Expansion expand(const Cutout& cutout, std::span<const Output> arguments, const Node* caller,
                   Node* gate, int depth) {
    Copies copies;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      copies.values[cutout.parameters[i]] = arguments[i];
      copies.nodes[cutout.parameters[i].node] = arguments[i].node;
    }
    const std::vector<const Node*> needed = needed_nodes(cutout);
    copies.nodes.reserve(arguments.size() + needed.size());
    for (const Node* original : needed) {
      Node node = *original;
      for (Output& input : node.inputs) input = copies(input);
      for (Node*& input : node.control_inputs) input = copies.nodes.at(input);
      const auto is_parameter = [](const Output& input) { return input.node->is("_Arg"); };
      if (gate && std::ranges::all_of(original->inputs, is_parameter))
        node.control_inputs.push_back(gate);
      if (caller) inherit(node, *caller);
      if (node.op && node.op->def.role == Role::call && !node.defect && !(stays_ && stays_(node))) {
        expand_call(*original, node, copies, depth + 1);
      } else {
        copies.nodes[original] = add(std::move(node));
      }
    }
    Expansion expansion;
    for (const Output& result : cutout.results) expansion.results.push_back(copies(result));
    for (const Node* effect : cutout.effects) expansion.effects.push_back(copies.nodes.at(effect));
    return expansion;
  }

  static void inherit(Node& node, const Node& caller) {
    node.name = cat(caller.name, '/', node.name);
    if (node.device.empty()) node.device = caller.device;
    if (!node.where.file) node.where = caller.where;
    if (const Attr* pass = find_attr(caller.attrs, backward_hint))
      set_attr(node.attrs, backward_hint, *pass);
    // Each call of a function has blocks of its own.
    if (const std::string_view block = recomputed_block_of(node); !block.empty()) {
      set_attr(node.attrs, recomputed_block_hint, cat(caller.name, '/', block));
    } else if (const Attr* outer = find_attr(caller.attrs, recomputed_block_hint)) {
      set_attr(node.attrs, recomputed_block_hint, *outer);
    }
  }

  void expand_call(const Node& original, const Node& call, Copies& copies, int depth) {
    const Function& callee = *call.attr<FunctionRef>("f");
    try {
      if (depth > max_call_depth)
        fail(Code::resource_exhausted, "calls nest more than ", max_call_depth, " deep");
      check_call(callee, call.inputs, &call.outputs);
    } catch (const Error& error) {
      throw blame(call, error);
    }
    // A dead argument kills the whole call.
    std::vector<Node*> before = call.control_inputs;
    for (const Output& argument : call.inputs) {
      if (!may_be_dead_[argument.node->id]) continue;
      before.push_back(add_identity(call, argument, {}));
      before.back()->name += "/argument";
    }
    Node* const gate = add_barrier(call, std::move(before));
    Expansion expansion = expand(whole(callee), call.inputs, &call, gate, depth);
    if (gate) expansion.effects.push_back(gate);
    Node* const finished = add_barrier(call, expansion.effects);
    for (int i = 0; i < std::ssize(expansion.results); ++i) {
      Output result = expansion.results[i];
      if (finished) result = {add_identity(call, result, {finished}), 0};
      copies.values.try_emplace(output_of(original, i), result);
      if (wait_ == Wait::results_and_effects) expansion.effects.push_back(result.node);
    }
    copies.nodes[&original] = add_intrinsic(
        "NoOp",
        {.name = call.name, .control_inputs = std::move(expansion.effects), .device = call.device});
  }

  const Registry& registry_;
  std::size_t& node_count_;
  Wait wait_;
  bool (*stays_)(const Node&);
  std::shared_ptr<Function> function_ = std::make_shared<Function>();
  std::vector<bool> may_be_dead_;
};

}  // namespace

void require_within_node_limit(const Cutout& cutout) {
  NodeCounts known;
  require_few_enough(count_inlined(cutout, known, 0));
}

void check_call(const Function& function, std::span<const Output> arguments,
                const std::vector<TensorType>* results) {
  const std::string name = quote(function.name);
  const auto check = [&](const char* part, std::size_t i, const Output& inner, DType outer) {
    // A defect that hides the dtype gets an error of its own.
    require(inner.type().dtype == outer || inner.node->defect || outer == DType::unknown, part, i,
            " of ", name, " is ", inner.type().dtype, ", not ", outer);
  };
  require(function.parameters.size() == arguments.size(), name, " takes ",
          function.parameters.size(), " arguments, not ", arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    check("argument ", i, {function.parameters[i], 0}, arguments[i].type().dtype);
  if (!results) return;
  require(function.results.size() == results->size(), name, " gives ", function.results.size(),
          " results, not ", results->size());
  for (std::size_t i = 0; i < results->size(); ++i)
    check("result ", i, function.results[i], (*results)[i].dtype);
}

std::shared_ptr<Function> inline_calls(const Cutout& cutout, const Node* caller,
                                       const Registry& registry, std::size_t& node_count,
                                       bool (*stays)(const Node&)) {
  return Inliner(registry, node_count, Wait::results_and_effects, stays).run(cutout, caller);
}

std::shared_ptr<Function> inside_of(const Node& call, const Registry& registry) {
  const Function& callee = *call.attr<FunctionRef>("f");
  try {
    check_call(callee, call.inputs, &call.outputs);
  } catch (const Error& error) {
    throw blame(call, error);
  }
  require_within_node_limit(whole(callee));
  std::size_t node_count = 0;
  return Inliner(registry, node_count, Wait::effects).run(whole(callee), &call);
}

}  // namespace weft
