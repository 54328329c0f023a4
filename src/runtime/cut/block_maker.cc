#include "runtime/cut/block_maker.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/op/registry.h"

namespace weft {

BlockMaker::BlockMaker(const SegmentSpec& spec, const Seams& seams, Blocks& blocks)
    : spec_(spec), seams_(seams), blocks_(blocks) {
  for (const SegmentSpec::Input& input : spec.inputs) slot_of(input.value);
  for (const auto& [value, tensor] : spec.constants) {
    bind(value, new_slot());
    constants_[value] = tensor;
  }
  for (int i = 0; i < std::ssize(spec.nodes); ++i) positions_[spec.nodes[i]] = i;
  find_known_values();
}

int BlockMaker::slot_of(Output value) {
  while (value.type().dtype == DType::resource && seams_.nodes.contains(value.node))
    value = value.node->inputs[value.index];
  const auto [found, is_new] = slots_.try_emplace(value, blocks_.slot_count);
  blocks_.slot_count += is_new;
  return found->second;
}

Block::Use BlockMaker::use_of(Output value) const {
  using Use = Block::Use;
  return known_.contains(value) ? Use::known : results_.contains(value) ? Use::dense : Use::view;
}

// Those that decide shapes.
void BlockMaker::find_known_values() {
  for (std::size_t i = spec_.nodes.size(); i-- > 0;) {
    const Node* node = spec_.nodes[i];
    if (!seams_.nodes.contains(node) || node->op->def.reads_only_shapes) continue;
    // A loop's counts are known to its scan, and it needs no others.
    if (node->op->def.role == Role::loop) continue;
    bool decides = false;
    for (int k = 0; k < std::ssize(node->outputs); ++k)
      decides |= known_.contains(output_of(*node, k));
    const std::vector<const ArgSchema*> args = input_args(*node);
    for (std::size_t k = 0; k < args.size(); ++k) {
      if (decides || args[k]->is_const) known_.insert(node->inputs[k]);
    }
  }
}

// A weight is an input instead, so that layers are alike, and share what is made of it.
const Tensor* BlockMaker::inlined_constant(Output value) const {
  const auto found = constants_.find(value);
  if (found == constants_.end())
    return value.node->owner == spec_.nodes[0]->owner ? nullptr : constant_value(value);
  const Tensor& tensor = found->second;
  const bool is_small = tensor.count() <= max_known_elements && !is_handle(tensor.dtype());
  return is_small || known_.contains(value) ? &tensor : nullptr;
}

Block& BlockMaker::add(Nodes nodes, std::span<const Output> wanted,
                       absl::FunctionRef<bool(const Node*)> is_copied) {
  absl::flat_hash_set<const Node*> members(nodes.begin(), nodes.end());
  const auto need = [&](const Output& value) {
    if (is_copied(value.node) && members.insert(value.node).second) nodes.push_back(value.node);
  };
  std::ranges::for_each(wanted, need);
  for (std::size_t i = 0; i < nodes.size(); ++i) std::ranges::for_each(nodes[i]->inputs, need);
  std::ranges::sort(nodes, {}, &Node::id);
  node_count_ += nodes.size();

  Block& block = blocks_.all.emplace_back();
  absl::flat_hash_set<Output> taken;
  const auto take = [&](const Output& value) {
    if (members.contains(value.node) || !taken.insert(value).second) return;
    if (const Tensor* constant = inlined_constant(value)) {
      block.constants.emplace_back(value, *constant);
    } else {
      block.inputs.push_back({value, slot_of(value)});
    }
  };
  for (const Node* node : nodes) {
    std::ranges::for_each(node->inputs, take);
    block.origins.push_back(position_of(node));
  }
  std::ranges::for_each(wanted, take);
  block.nodes = std::move(nodes);
  return block;
}

Block& BlockMaker::add(Nodes nodes, std::span<const Output> wanted) {
  return add(std::move(nodes), wanted, [&](const Node* node) {
    const auto found = seams_.nodes.find(node);
    return found != seams_.nodes.end() && found->second.is_copied;
  });
}

}  // namespace weft
