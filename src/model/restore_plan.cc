#include "model/restore_plan.h"

#include <unordered_map>

#include "core/tensors.h"
#include "formats/files.h"
#include "graph/op/registry.h"
#include "graph/state/resources.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

// Functions that call one another twice would otherwise be followed for ever.
constexpr std::size_t max_calls = 10'000;

// Where a tensor comes from, seen through calls and identities.
struct Origin {
  Node* node = nullptr;
  // Set if it comes from the checkpoint.
  std::optional<RestorePlan::Source> source;
};
using Origins = std::vector<Origin>;

std::span<const std::string> constant_strings(const Origin& origin) {
  const Tensor* value = origin.node ? constant_value({origin.node, 0}) : nullptr;
  if (!value || value->dtype() != DType::string) return {};
  return value->data<std::string>();
}

class Tracer {
 public:
  explicit Tracer(Function& main) : main_(main) {}

  RestorePlan run(Node* root) {
    trace(main_, {}, {root});
    return std::move(plan_);
  }

 private:
  // Gives the origins of each node's outputs.
  std::vector<Origins> trace(const Function& function, const Origins& arguments,
                             const std::vector<Node*>& roots) {
    const std::vector<bool> is_needed = ancestors(function, roots);
    std::vector<Origins> outputs(function.nodes.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
      outputs[function.parameters[i]->id] = {arguments[i]};
    for (const Node& node : function.nodes) {
      if (!is_needed[node.id] || (node.is("_Arg") && !node.defect)) continue;
      Origins inputs;
      for (const Output& input : node.inputs)
        inputs.push_back(outputs[input.node->id][input.index]);
      outputs[node.id] = visit(node.owner->nodes[node.id], inputs);
      outputs[node.id].resize(node.outputs.size());
    }
    return outputs;
  }

  Origins visit(Node& node, const Origins& inputs) {
    if (node.defect) return give_up();
    if (node.is("Identity") || node.is("IdentityN") || node.is("EnsureShape")) return inputs;
    if (node.is("RestoreV2") || node.is("RestoreSlice") || node.is("Restore"))
      return read(node, inputs);
    if (node.is("AssignVariableOp") || node.is("LookupTableImportV2")) return write(node, inputs);
    if (node.op->def.role == Role::call) return call(*node.attr<FunctionRef>("f"), inputs);
    // What only computes has no effect, unless its result is assigned, which `write` sees.
    const bool is_harmless =
        node.op->def.purity != Purity::changes_state && functions_of(node).empty();
    return is_harmless ? Origins{{&node}} : give_up();
  }

  Origins call(const Function& function, const Origins& inputs) {
    if (++calls_ > max_calls || inputs.size() != function.parameters.size()) return give_up();
    std::vector<Node*> roots = function.effects;
    for (const Output& result : function.results) roots.push_back(result.node);
    const std::vector<Origins> outputs = trace(function, inputs, roots);
    Origins results;
    for (const Output& result : function.results)
      results.push_back(outputs[result.node->id][result.index]);
    return results;
  }

  Origins read(const Node& node, const Origins& inputs) {
    const auto keys = constant_strings(inputs[1]);
    const std::vector<std::string> wholes(keys.size());
    const auto slices = inputs.size() > 2 ? constant_strings(inputs[2]) : wholes;
    if (keys.size() != node.outputs.size() || slices.size() != keys.size()) return give_up();
    Origins outputs;
    for (std::size_t i = 0; i < keys.size(); ++i)
      outputs.push_back({.source = {{keys[i], slices[i]}}});
    return outputs;
  }

  Origins write(const Node& node, const Origins& inputs) {
    RestorePlan::Target target{inputs[0].node};
    if (!target.handle || target.handle->owner != &main_ ||
        target.handle->op->def.purity != Purity::names_resource ||
        target.handle->is("VarHandleOp") != node.is("AssignVariableOp")) {
      return give_up();
    }
    for (const Origin& input : std::span(inputs).subspan(1)) {
      if (!input.source) return give_up();
      target.sources.push_back(*input.source);
    }
    plan_.targets.push_back(std::move(target));
    return {};
  }

  Origins give_up() {
    plan_.is_complete = false;
    return {};
  }

  Function& main_;
  RestorePlan plan_;
  std::size_t calls_ = 0;
};

// Keras 3 exports each weight twice, as two variables, and these make one copy of them.
class EqualTensors {
 public:
  Tensor shared(Tensor tensor) {
    if (tensor.dtype() == DType::string) return tensor;
    const std::string_view bytes = as_text(tensor.bytes());
    Tensor& seen = seen_[std::hash<std::string_view>()(bytes.substr(0, 4096)) + bytes.size()];
    if (!seen || !identical(seen, tensor)) seen = std::move(tensor);
    return seen;
  }

 private:
  std::unordered_map<std::size_t, Tensor> seen_;
};

}  // namespace

RestorePlan plan_restore(Node& restore_op) { return Tracer(*restore_op.owner).run(&restore_op); }

void carry_out(const RestorePlan& plan, const CheckpointReader& checkpoint,
               const Session& session) {
  std::vector<Node*> nodes;
  for (const RestorePlan::Target& target : plan.targets) nodes.push_back(target.handle);
  const Tensors handles = handles_of(session, nodes);
  EqualTensors equal;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Tensors values;
    for (const auto& [key, slice] : plan.targets[i].sources)
      values.push_back(checkpoint.read(key, parse_slice_spec(slice)));
    if (nodes[i]->is("VarHandleOp")) {
      require_fit(*nodes[i], resource_name(*nodes[i]), {values[0].dtype(), values[0].shape()});
      values = {equal.shared(values[0])};
    }
    store_behind(handles[i], std::move(values));
  }
}

}  // namespace weft
