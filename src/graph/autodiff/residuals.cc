#include "graph/autodiff/residuals.h"

#include <algorithm>
#include <set>

#include "core/dtypes.h"
#include "graph/autodiff/liveness.h"
#include "graph/build/builder.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

// Up to this many zeros are a constant in the file.
constexpr std::int64_t max_constant_zeros = 256;

bool computes(const Node& node) {
  return node.op && !node.defect && node.op->def.role == Role::compute;
}

bool may_change_a_variable(const Function& function) {
  const auto is_handle = [](Output input) { return input.type().dtype == DType::resource; };
  std::vector<const Function*> pending{&function};
  std::set<const Function*> seen;
  while (!pending.empty()) {
    const Function& next = *pending.back();
    pending.pop_back();
    for (const Node& node : next.nodes) {
      for (const FunctionRef& inner : functions_of(node)) {
        if (seen.insert(inner.get()).second) pending.push_back(inner.get());
      }
      const bool changes_state = !node.op || node.op->def.purity == Purity::changes_state;
      const bool is_on_array = node.op_name.starts_with("TensorArray");
      if (changes_state && !runs_functions(node) && !is_on_array &&
          std::ranges::any_of(node.inputs, is_handle)) {
        return true;
      }
    }
  }
  return false;
}

// What the node gives if its input's static shape decides that, or nothing.
Tensor known_from_shape(const Node& node) {
  const TensorType& input = node.inputs[0].type();
  const DType dtype = node.outputs[0].dtype;
  if (node.is("Rank") && input.shape.has_rank()) return Tensor::scalar(input.shape.rank());
  if (!input.shape.is_static() || input.shape.count() > INT32_MAX) return {};
  if (node.is("Shape")) return Tensor::of(input.shape.dims()).cast(dtype);
  if (node.is("Size")) return Tensor::scalar(input.shape.count()).cast(dtype);
  const bool is_small = is_bytes(dtype) && input.shape.count() <= max_constant_zeros;
  return node.is("ZerosLike") && is_small ? Tensor(dtype, input.shape) : Tensor();
}

class Classifier {
 public:
  struct Facts {
    bool is_forward = false;
    // The backward pass can have it without anything being saved.
    bool is_free = false;
    bool may_be_dead = false;
    // For a read that is the same in every iteration, the handle's position.
    int read_parameter = -1;
  };

  Classifier(Function& function, int forward_count, const std::vector<bool>& is_invariant)
      : function_(function),
        liveness_(function),
        is_loop_(!is_invariant.empty()),
        reads_are_stable_(is_loop_ && !may_change_a_variable(function)),
        facts_(function.nodes.size()) {
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      const bool varies = i < is_invariant.size() && !is_invariant[i];
      facts_[function.parameters[i]->id].is_free = !varies;
    }
    for (Node& node : function.nodes) {
      node.id < forward_count ? classify_forward(node) : classify_backward(node);
    }
  }

  const Facts& operator[](const Node* node) const { return facts_[node->id]; }

 private:
  void classify_forward(const Node& node) {
    Facts& facts = facts_[node.id];
    facts.is_forward = true;
    facts.may_be_dead = liveness_.may_be_dead(node);
    const bool has_free_inputs =
        node.control_inputs.empty() && std::ranges::all_of(node.inputs, [&](Output input) {
          return facts_[input.node->id].is_free;
        });
    if (!computes(node) || facts.may_be_dead) return;
    // To gather again would need the whole table, which may be on another task.
    if ((node.is("GatherV2") || node.is("Gather")) &&
        facts_[node.inputs[0].node->id].read_parameter >= 0)
      return;
    // Outside a loop every value follows from the parameters, so there it is never worth it.
    const bool is_cheap = is_loop_ || node.is("Const") || node.is("Identity");
    facts.is_free = is_cheap && has_free_inputs && node.op->def.purity == Purity::pure;
    if (!reads_are_stable_ || !node.is("ReadVariableOp")) return;
    const Node* handle = through_identities(node.inputs[0]).node;
    if (!handle->is("_Arg") || !facts_[handle->id].is_free) return;
    facts.is_free = true;
    facts.read_parameter = static_cast<int>(std::ranges::find(function_.parameters, handle) -
                                            function_.parameters.begin());
  }

  void classify_backward(Node& node) {
    std::erase_if(node.control_inputs,
                  [&](const Node* input) { return facts_[input->id].is_forward; });
    if (node.inputs.size() != 1 || node.outputs.size() != 1 || !node.control_inputs.empty()) return;
    const Facts& input = facts_[node.inputs[0].node->id];
    if (!input.is_forward || input.is_free) return;
    if (node.is("TensorListLength") || node.is("TensorListElementShape")) {
      return classify_forward(node);  // These are less to save than the list is.
    }
    if (const Tensor value = input.may_be_dead ? Tensor() : known_from_shape(node)) {
      node.op_name = "Const";
      node.op = &function_.graph->registry.get("Const");
      node.inputs.clear();
      node.attrs = {{"value", value}, {"dtype", value.dtype()}};
    }
  }

  const Function& function_;
  const Liveness liveness_;
  bool is_loop_;
  bool reads_are_stable_;
  std::vector<Facts> facts_;
};

}  // namespace

Residuals find_residuals(Function& function, int forward_count,
                         const std::vector<bool>& is_invariant, const Values& gradients) {
  const Classifier facts(function, forward_count, is_invariant);
  Residuals residuals;
  std::set<Output> seen;
  std::vector<Output> pending;
  for (const Value& gradient : gradients) pending.push_back(GraphAccess::output(gradient));
  while (!pending.empty()) {
    const Output output = pending.back();
    pending.pop_back();
    if (!seen.insert(output).second) continue;
    Node* node = output.node;
    const bool is_alias = node->is("Identity") && !node->defect && node->control_inputs.empty();
    if (facts[node].read_parameter >= 0) {
      residuals.reads.push_back({output, facts[node].read_parameter});
    } else if (facts[node].is_forward && !facts[node].is_free && !is_alias) {
      residuals.saved.push_back({output, facts[node].may_be_dead});
    } else {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      for (Node* input : node->control_inputs) pending.push_back({input, 0});
    }
  }
  return residuals;
}

}  // namespace weft
