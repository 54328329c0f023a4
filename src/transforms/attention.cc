// Puts the ops _Attention and _AttentionGrad in place of the calls and the ops that mean them.

#include <algorithm>

#include "graph/attention/matching.h"
#include "graph/build/builder.h"
#include "graph/build/function_copy.h"
#include "graph/ir/types.h"
#include "graph/op/blame.h"
#include "graph/op/resolve.h"
#include "transforms/passes.h"

namespace weft {
namespace {

class AttentionFuser {
 public:
  AttentionFuser(Function& function, const Registry& registry)
      : function_(function), registry_(registry), use_counts_(function.nodes.size()) {
    for (const Node& node : function.nodes) {
      // A size needs no elements, so what gives only sizes is never computed.
      if (node.op->def.reads_only_shapes) continue;
      for (const Output& input : node.inputs) ++use_counts_[input.node->id];
    }
    for (const Output& result : function.results) ++use_counts_[result.node->id];
  }

  std::vector<int> run() {
    std::vector<int> order;
    const std::vector<std::vector<TensorType>> declared = infer_ranks();
    for (int id = 0, count = int(function_.nodes.size()); id < count; ++id) {
      Node& node = function_.nodes[id];
      if (const auto found = find_attention(node)) {
        if (keeps_to_itself(*found, node)) become(node, "_Attention", found->form, found->inputs);
      } else if (const auto form = hinted_form(node)) {
        order.push_back(become_gradient(node, *form));
      }
      order.push_back(id);
    }
    for (std::size_t id = 0; id < declared.size(); ++id)
      std::ranges::copy(declared[id], function_.nodes[id].outputs.begin());
    return order;
  }

 private:
  // The nodes of a loaded function know no ranks until they have their caller's arguments. It gives
  // the types as they were, which are the ones that hold for any feed.
  std::vector<std::vector<TensorType>> infer_ranks() {
    const auto lacks_rank = [](const Node& node) {
      return !node.outputs.empty() && !node.outputs[0].shape.has_rank();
    };
    std::vector<std::vector<TensorType>> declared;
    if (std::ranges::count(function_.nodes, "Softmax", &Node::op_name) == 0 ||
        std::ranges::none_of(function_.nodes, lacks_rank))
      return declared;
    for (Node& node : function_.nodes) {
      declared.push_back(node.outputs);
      refine_outputs(node);
    }
    return declared;
  }

  // Otherwise the scores would be computed twice.
  bool keeps_to_itself(const FoundAttention& found, const Node& last) const {
    std::vector<const Node*> nodes = found.inner;
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return std::ranges::all_of(nodes, [&](const Node* node) {
      auto uses = std::ranges::count(last.inputs, node, &Output::node);
      for (const Node* user : nodes) uses += std::ranges::count(user->inputs, node, &Output::node);
      return uses == use_counts_[node->id];
    });
  }

  void become(Node& node, std::string_view op, const AttentionForm& form,
              std::vector<Output> inputs) const {
    const std::vector<TensorType> known = node.outputs;
    std::erase_if(node.attrs, [](const auto& attr) { return !attr.first.starts_with('_'); });
    for (auto& attr : form.as_attrs()) node.attrs.push_back(std::move(attr));
    node.op_name = op;
    node.op = &registry_.get(op);
    node.inputs = std::move(inputs);
    try {
      resolve_signature(node);
    } catch (const Error& error) {
      throw blame(node, error);
    }
    refine_outputs(node);
    for (std::size_t i = 0; i < known.size(); ++i)
      node.outputs[i] = refined_type(known[i], node.outputs[i]);
  }

  // It adds the attention that it is the gradient of, which is then merged with the step's own.
  int become_gradient(Node& node, const AttentionForm& form) {
    std::vector<Output> inputs = node.inputs;
    const Output dy = inputs.back();
    inputs.pop_back();
    Node& forward = *function_.add(node);
    forward.name += "/forward";
    forward.outputs.clear();
    become(forward, "_Attention", form, inputs);
    inputs.insert(inputs.begin() + AttentionForm::first_role, {{&forward, 0}, {&forward, 1}, dy});
    become(node, "_AttentionGrad", form, std::move(inputs));
    return forward.id;
  }

  Function& function_;
  const Registry& registry_;
  std::vector<int> use_counts_;
};

}  // namespace

bool is_attention_call(const Node& node) {
  return hinted_form(node) && suits_attention_op(node.outputs[0].dtype);
}

std::shared_ptr<Function> fuse_attention(Function&& function, const Registry& registry) {
  const std::vector<int> order = AttentionFuser(function, registry).run();
  return rearranged(std::move(function), order);
}

}  // namespace weft
