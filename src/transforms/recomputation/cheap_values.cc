#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "graph/ir/recomputation.h"
#include "graph/op/elementwise.h"
#include "transforms/recomputation/recomputation.h"
#include "transforms/recomputation/repeats.h"

namespace weft {
namespace {

// Fewer elements stay in a core's cache.
constexpr std::int64_t min_elements = 1 << 15;
constexpr int max_depth = 32;

// Whether an input is broadcast along some axis of the output, and so costs little to keep.
bool is_spread(const Shape& input, const Shape& output) {
  if (!input.has_rank()) return false;
  for (int axis = -output.rank(); axis < 0; ++axis) {
    if (output[axis] != 1 && (-axis > input.rank() || input[axis] == 1)) return true;
  }
  return false;
}

// Values form trees: each one's parent is the last value that all of its cells follow from.
class CheapValues {
 public:
  explicit CheapValues(const Function& function)
      : readers_(function), is_dropped_(function.nodes.size()) {
    for (const Node& node : function.nodes) {
      if (!is_backward(node)) {
        link(node);
      } else if (!node.op->def.reads_only_shapes) {
        for (const Output& input : node.inputs) note_saved(input, fuses(node));
      }
    }
  }

  std::vector<bool> find_dropped() && {
    for (const auto& [root, saved] : saved_by_root_) drop_if_it_pays(saved);
    return std::move(is_dropped_);
  }

 private:
  struct Link {
    Output root, parent;
    int depth = 0;
  };

  static bool fuses(const Node& node) {
    return node.is("Identity") || (is_elementwise(node) && node.op->def.lower);
  }

  static std::vector<Output> full_inputs(const Node& node) {
    std::vector<Output> inputs = node.inputs;
    std::erase_if(inputs,
                  [&](Output x) { return is_spread(x.type().shape, node.outputs[0].shape); });
    return inputs;
  }

  Link link_of(Output value) const {
    const auto found = links_.find(value);
    return found == links_.end() ? Link{value} : found->second;
  }

  // Of values in one tree.
  Output common_source(std::span<const Output> values) const {
    Output common = values[0];
    for (Output other : values) {
      while (other != common) {
        Output& deeper = link_of(other).depth > link_of(common).depth ? other : common;
        deeper = link_of(deeper).parent;
      }
    }
    return common;
  }

  void link(const Node& node) {
    if (!readers_.may_repeat(node) || !fuses(node) || node.outputs.size() != 1) return;
    const Shape& shape = node.outputs[0].shape;
    if (!shape.has_rank() || (shape.is_static() && shape.count() < min_elements)) return;
    const std::vector<Output> inputs = full_inputs(node);
    const auto is_apart = [&](Output x) { return link_of(x).root != link_of(inputs[0]).root; };
    if (inputs.empty() || std::ranges::any_of(inputs, is_apart)) return;
    const Output parent = common_source(inputs);
    if (const Link above = link_of(parent); above.depth < max_depth)
      links_[output_of(node)] = {above.root, parent, above.depth + 1};
  }

  void note_saved(Output value, bool is_fused) {
    if (is_backward(*value.node)) return;
    const auto [found, is_new] = needs_memory_.try_emplace(value);
    found->second |= !is_fused;
    if (is_new) saved_by_root_[link_of(value).root].push_back(value);
  }

  bool needs_memory(Output value) const {
    const auto found = needs_memory_.find(value);
    return found != needs_memory_.end() && found->second;
  }

  void drop_if_it_pays(std::vector<Output> saved) {
    if (saved.size() < 2) return;
    const Output source = common_source(saved);
    const auto bytes_of = [](Output value) { return int(size_of(value.type().dtype)); };
    int gain = std::erase(saved, source) > 0 ? 0 : -bytes_of(source);
    std::erase_if(saved, [&](Output value) { return needs_memory(value); });
    for (const Output& value : saved) gain += bytes_of(value);
    while (gain > 0 && !saved.empty()) {
      const Output value = saved.back();
      saved.pop_back();
      if (value == source || needs_memory(value) || is_dropped_[value.node->id]) continue;
      is_dropped_[value.node->id] = true;
      for (const Output& input : full_inputs(*value.node)) saved.push_back(input);
    }
  }

  const Readers readers_;
  std::vector<bool> is_dropped_;
  absl::flat_hash_map<Output, Link> links_;
  // For each value that the backward pass reads, whether anything but a map does.
  absl::flat_hash_map<Output, bool> needs_memory_;
  absl::flat_hash_map<Output, std::vector<Output>> saved_by_root_;
};

}  // namespace

std::shared_ptr<Function> recompute_cheap_values(std::shared_ptr<Function> function) {
  const std::vector<bool> is_dropped = CheapValues(*function).find_dropped();
  return with_repeats(std::move(function), is_dropped);
}

}  // namespace weft
