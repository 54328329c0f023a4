#include "graph/autodiff/paths.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "core/dtypes.h"
#include "graph/autodiff/differentiable.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

// Stands for a whole node, so that n inputs and m outputs need only n + m edges.
constexpr int whole_node = -1;

// A defective node's outputs have no dtype. Following them lets that node be reported.
bool carries_gradient(Output output) {
  if (output.index == whole_node) return true;
  const DType dtype = output.type().dtype;
  return is_differentiable(dtype) || is_handle(dtype) || dtype == DType::unknown;
}

}  // namespace

struct GradientPaths::State {
  struct Vertex {
    bool is_reached = false;
    // Where a parameter leads, as far as the callers that have been seen tell.
    std::vector<Output> arguments;
    // The vertices whose gradients flow into this one.
    std::vector<Output> consumers;
  };

  void reach(Output output) {
    if (!carries_gradient(output)) return;
    if (!std::exchange(vertices[output].is_reached, true)) pending.push_back(output);
  }

  void follow(Output from, Output to) {
    if (!carries_gradient(to)) return;
    reach(to);
    vertices[to].consumers.push_back(from);
  }

  void bind(Node* parameter, Output argument) {
    const Output from{parameter, 0};
    if (vertices[from].is_reached) return follow(from, argument);
    vertices[from].arguments.push_back(argument);
  }

  void close_loop(const Function& body) {
    for (std::size_t i = 0; i < body.parameters.size(); ++i) {
      bind(body.parameters[i], body.results[i]);
    }
  }

  // The node's functions stand in for it.
  void enter_functions(Output output) {
    Node& node = *output.node;
    const auto [entry, is_new] = entered.try_emplace(&node);
    if (is_new) entry->second = producing_functions(node);
    const bool is_loop = node.op->def.role == Role::loop;
    for (const FunctionRef& function : entry->second) {
      const auto& parameters = function->parameters;
      for (std::size_t i = 0; is_new && i < parameters.size(); ++i) {
        bind(parameters[i], node.inputs[node.inputs.size() - parameters.size() + i]);
      }
      if (is_new && is_loop) close_loop(*function);
      follow(output,
             is_loop ? Output{parameters[output.index], 0} : function->results[output.index]);
    }
  }

  void follow_identity_n(Output output) {
    const Node& node = *output.node;
    if (const Dims* slots = saved_gradient_slots(node)) {
      for (std::size_t i = 0; i < slots->size(); ++i) {
        if ((*slots)[i] >= 0) follow(output, node.inputs[i]);
      }
      return;
    }
    const Function* custom = output.index == 0 ? custom_gradient_of(node) : nullptr;
    if (!custom) return follow(output, node.inputs[output.index]);
    for (std::size_t i = 0; i < custom->results.size(); ++i) follow(output, node.inputs[i + 1]);
  }

  void expand(Output output) {
    Node& node = *output.node;
    if (output.index == whole_node) {
      for (const Output& input : node.inputs) follow(output, input);
      return;
    }
    for (const Output& argument : std::exchange(vertices[output].arguments, {})) {
      follow(output, argument);
    }
    if (node.op && !node.defect) {
      const OpDef* const owner = gradient_owner(node);
      if (owner && (owner->gradient == no_gradient || owner->reads_only_shapes)) return;
      if (node.is("StackPopV2") && output.type().dtype != DType::resource) stack_pop = &node;
      if (node.is("IdentityN") && (owner || saved_gradient_slots(node)))
        return follow_identity_n(output);
      if (runs_functions(node)) return enter_functions(output);
    }
    if (output.type().dtype != DType::resource) return follow(output, {&node, whole_node});
    // A handle can only be passed on.
    for (const Output& input : node.inputs) {
      if (input.type().dtype == DType::resource) follow(output, input);
    }
  }

  Output next() {
    const Output output = pending.back();
    pending.pop_back();
    return output;
  }

  absl::flat_hash_map<Output, Vertex> vertices;
  absl::flat_hash_map<const Node*, std::vector<FunctionRef>> entered;
  std::vector<Output> pending;
  const Node* stack_pop = nullptr;
};

GradientPaths::GradientPaths(std::span<const Output> ys, const Function* loop_body)
    : state_(std::make_unique<State>()) {
  if (loop_body) state_->close_loop(*loop_body);
  for (const Output& y : ys) state_->reach(y);
  while (!state_->pending.empty()) state_->expand(state_->next());
}

GradientPaths::~GradientPaths() = default;

void GradientPaths::restrict_to(std::span<const Output> xs) {
  for (const Output& x : xs) {
    if (contains(x)) state_->pending.push_back(x);
  }
  for (auto& entry : state_->vertices) entry.second.is_reached = false;
  while (!state_->pending.empty()) {
    State::Vertex& vertex = state_->vertices.at(state_->next());
    if (std::exchange(vertex.is_reached, true)) continue;
    state_->pending.insert(state_->pending.end(), vertex.consumers.begin(), vertex.consumers.end());
  }
}

bool GradientPaths::contains(Output output) const {
  const auto found = state_->vertices.find(output);
  return found != state_->vertices.end() && found->second.is_reached;
}

const Node* GradientPaths::stack_pop() const { return state_->stack_pop; }

const Function* custom_gradient_of(const Node& node) {
  const Attr* hint = node.is("IdentityN") ? find_attr(node.attrs, custom_gradient_hint) : nullptr;
  if (!hint || kind_of(*hint) != AttrKind::function) return nullptr;
  const Function& function = *attr_as<FunctionRef>(*hint);
  const bool fits = function.parameters.size() == node.inputs.size() &&
                    function.results.size() < node.inputs.size();
  return fits ? &function : nullptr;
}

}  // namespace weft
