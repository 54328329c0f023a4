#include "transforms/recomputation/repeats.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "core/dtypes.h"
#include "graph/ir/recomputation.h"
#include "transforms/passes.h"

namespace weft {
namespace {

bool draws_numbers(const Node& node) {
  const auto is_resource = [](const Output& x) { return x.type().dtype == DType::resource; };
  return node.op->def.purity == Purity::reads_state &&
         std::ranges::none_of(node.inputs, is_resource);
}

// By the id of the original.
using Copies = absl::flat_hash_map<int, Node*>;

// The dropped nodes that `root` needs and that have no copy yet, in order.
std::set<int> uncopied(const Node& root, const std::vector<bool>& is_dropped,
                       const Copies& copies) {
  std::set<int> ids;
  for (std::vector<const Node*> pending{&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    for (const Output& input : node.inputs) {
      const int id = input.node->id;
      if (is_dropped[id] && !copies.contains(id) && ids.insert(id).second)
        pending.push_back(input.node);
    }
  }
  return ids;
}

}  // namespace

Readers::Readers(const Function& function)
    : readers_(function.nodes.size()),
      is_relay_(function.nodes.size()),
      is_noise_(function.nodes.size()) {
  for (const Node& node : function.nodes) {
    if (node.op->def.reads_only_shapes) continue;
    bool has_noise = false, has_data = false;
    for (const Output& input : node.inputs) {
      readers_[input.node->id].push_back(&node);
      has_noise |= is_noise_[input.node->id];
      has_data |= !is_noise_[input.node->id] && input.type().shape.count() != 1;
    }
    is_noise_[node.id] = draws_numbers(node) || (has_noise && !has_data);
  }
  for (const Output& result : function.results) readers_[result.node->id].push_back(nullptr);
  for (auto node = function.nodes.rbegin(); node != function.nodes.rend(); ++node) {
    is_relay_[node->id] = node->is("Identity") && !is_backward(*node) &&
                          std::ranges::none_of(of(*node), [&](auto* x) { return is_forward(x); });
  }
}

bool Readers::is_forward(const Node* reader) const {
  return !reader || !(is_backward(*reader) || is_relay(*reader));
}

// What follows from random numbers alone, such as dropout's mask, is smaller than they are.
bool Readers::may_repeat(const Node& node) const {
  const OpDef& def = node.op->def;
  return def.purity == Purity::pure && def.role == Role::compute && !def.reads_only_shapes &&
         !node.inputs.empty() && !is_backward(node) && !is_noise_[node.id] &&
         std::ranges::none_of(node.outputs, is_handle, &TensorType::dtype);
}

std::shared_ptr<Function> with_repeats(std::shared_ptr<Function> function,
                                       const std::vector<bool>& is_dropped) {
  const int count = static_cast<int>(function->nodes.size());
  // Each backward pass has its own, or the first would keep them all for the next.
  absl::flat_hash_map<std::size_t, Copies> by_pass;
  std::vector<int> order;
  for (int id = 0; id < count; ++id) {
    Node& node = function->nodes[id];
    if (const Attr* pass = find_attr(node.attrs, backward_hint);
        pass && !node.op->def.reads_only_shapes) {
      Copies& copies = by_pass[hash_attr(*pass)];
      const auto read_copies = [&](Node& reader) {
        for (Output& input : reader.inputs) {
          if (is_dropped[input.node->id]) input.node = copies.at(input.node->id);
        }
      };
      for (const int original : uncopied(node, is_dropped, copies)) {
        Node& copy = *(copies[original] = function->add(function->nodes[original]));
        copy.name += "/again";
        set_attr(copy.attrs, backward_hint, *pass);
        set_attr(copy.attrs, repeat_hint, true);
        read_copies(copy);
        order.push_back(copy.id);
      }
      read_copies(node);
    }
    order.push_back(id);
  }
  if (std::ssize(order) == count) return function;
  return prune(std::move(*rearranged(std::move(*function), order)));
}

}  // namespace weft
