#include "transforms/rounded_inputs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "graph/ir/hints.h"
#include "graph/op/function_signature.h"
#include "graph/op/views.h"
#include "program/build/contractions.h"
#include "transforms/passes.h"

namespace weft {
namespace {

// Whether it sums over one axis of a matrix, and keeps the other.
bool contracts_matrix(const std::string& equation) {
  const std::size_t comma = equation.find(','), arrow = equation.find("->");
  const auto is_kept = [&](char label) { return equation.find(label, arrow) != std::string::npos; };
  return arrow == comma + 3 && is_kept(equation[comma + 1]) != is_kept(equation[comma + 2]);
}

Output behind_views(Output value) {
  while (is_view(*value.node)) value = value.node->inputs[0];
  return value;
}

bool rounds_input(const Node& node) {
  if (node.inputs.size() != 2 || find_attr(node.attrs, exact_products_hint)) return false;
  const TensorType &x = node.inputs[0].type(), &weights = node.inputs[1].type();
  if (x.dtype != f32 || weights.dtype != f32 || !x.shape.has_rank() || !weights.shape.is_static() ||
      weights.shape.rank() < 2 || std::min(weights.shape[-2], weights.shape[-1]) < min_rounded_side)
    return false;
  // Dequantised weights may make an exact product.
  const Node& source = *through_identities(behind_views(node.inputs[1])).node;
  if (!source.is("Const") && !source.is("ReadVariableOp")) return false;
  if (node.is("Conv2D")) return x.shape.rank() == 4 && x.shape[-1] == weights.shape[-2];
  if (x.shape.is_static()) return false;
  if (node.is("Einsum")) return contracts_matrix(node.attr<std::string>("equation"));
  return node.is("MatMul") || node.op_name.starts_with("BatchMatMul");
}

class Rounder {
 public:
  Rounder(Function& function, const Registry& registry)
      : function_(function), registry_(registry), follows_convolution_(function.nodes.size()) {}

  std::vector<int> run() && {
    for (int id = 0; id < std::ssize(follows_convolution_); ++id) {
      Node& node = function_.nodes[id];
      follows_convolution_[id] =
          node.is("Conv2D") || std::ranges::any_of(node.inputs, [&](const Output& input) -> bool {
            return follows_convolution_[input.node->id];
          });
      if (node.is("AddV2") || node.is("Add")) {
        for (Output& term : node.inputs) {
          if (const auto found = shortcuts_.find(term); found != shortcuts_.end())
            term = found->second;
        }
      } else if (node.is("Conv2D") && rounds_input(node)) {
        round_images(node);
      } else if (rounds_input(node)) {
        node.inputs[0] = rounded(node.inputs[0], node);
      }
      order_.push_back(id);
    }
    return std::move(order_);
  }

 private:
  Output add(Node node) {
    const Node* added = function_.add(std::move(node));
    order_.push_back(added->id);
    return output_of(*added);
  }

  Output cast(Output x, DType dtype, const Node& product) {
    return add({
        .name = product.name + "/Cast",
        .op_name = "Cast",
        .inputs = {x},
        .attrs = {{"SrcT", x.type().dtype}, {"DstT", dtype}, {"Truncate", false}},
        .device = product.device,
        .where = product.where,
        .op = &registry_.get("Cast"),
        .outputs = {{dtype, x.type().shape}},
    });
  }

  Output rounded(Output x, const Node& product) {
    const auto [found, is_new] = rounded_.try_emplace(x);
    if (is_new) found->second = cast(cast(x, bf16, product), f32, product);
    return found->second;
  }

  // Before any changes of their layout, which is where a shortcut begins.
  void round_images(Node& convolution) {
    std::vector<const Node*> views;
    Output source = convolution.inputs[0];
    while (is_view(*source.node)) source = views.emplace_back(source.node)->inputs[0];
    Output images = rounded(source, convolution);
    // Those that a network is given keep their bits, in case they are added to its result.
    if (follows_convolution_[source.node->id]) shortcuts_[source] = images;
    for (; !views.empty(); views.pop_back()) {
      Node view = *views.back();
      view.inputs[0] = images;
      images = add(std::move(view));
    }
    convolution.inputs[0] = images;
  }

  Function& function_;
  const Registry& registry_;
  // By id, for the nodes that it had at first.
  std::vector<bool> follows_convolution_;
  std::vector<int> order_;
  absl::flat_hash_map<Output, Output> rounded_, shortcuts_;
};

}  // namespace

std::shared_ptr<Function> round_inputs_of_products(Function&& function, const Registry& registry) {
  const std::vector<int> order = Rounder(function, registry).run();
  return prune(std::move(*rearranged(std::move(function), order)));
}

}  // namespace weft
