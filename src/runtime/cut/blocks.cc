#include "runtime/cut/blocks.h"

#include "core/dtypes.h"
#include "runtime/cut/forms.h"
#include "runtime/cut/scan_blocks.h"

namespace weft {
namespace {

using Use = Block::Use;

// How many times over the blocks may hold the segment's nodes, by copying work on weights.
constexpr std::size_t max_growth = 4;

}  // namespace

Blocks as_one_block(const SegmentSpec& spec) {
  Blocks blocks;
  Block& block = blocks.all.emplace_back(Block{.nodes = spec.nodes});
  block.unrolls_loops = spec.has_loops;
  for (const SegmentSpec::Input& input : spec.inputs)
    block.inputs.push_back({input.value, blocks.slot_count++});
  for (const auto& [value, tensor] : spec.constants) {
    const int slot = blocks.slot_count++;
    if (is_handle(tensor.dtype())) {
      block.inputs.push_back({value, slot});
    } else {
      block.constants.emplace_back(value, tensor);
    }
  }
  for (const Output& output : spec.outputs)
    block.outputs.push_back({output, blocks.outputs.emplace_back(blocks.slot_count++), Use::dense});
  blocks.stages.push_back({&block});
  return blocks;
}

std::unique_ptr<const Blocks> cut_into_blocks(const SegmentSpec& spec) {
  const std::optional<Seams> seams = find_seams(spec);
  if (!seams) return nullptr;
  auto blocks = std::make_unique<Blocks>();
  BlockMaker maker(spec, *seams, *blocks);
  std::vector<BlockMaker::Nodes> members(seams->block_count);
  for (const Node* node : spec.nodes) {
    const auto found = seams->nodes.find(node);
    if (found != seams->nodes.end() && found->second.block != Seams::none)
      members[found->second.block].push_back(node);
  }
  std::vector<Block*> made(members.size());
  absl::flat_hash_map<Output, int> stacks;
  for (int i = 0; i < std::ssize(members); ++i) {
    if (const auto scan = seams->scans.find(i); scan != seams->scans.end()) {
      blocks->stages.push_back(cut_scan(scan->second, maker, stacks));
    } else if (!members[i].empty()) {
      blocks->stages.push_back({made[i] = &maker.add(members[i])});
    }
    if (maker.node_count() > max_growth * spec.nodes.size()) return nullptr;
  }
  if (seams->scans.empty() && blocks->stages.size() < 2) return nullptr;

  for (const Output& result : spec.outputs) blocks->outputs.push_back(maker.slot_of(result));
  for (std::size_t block = 0; block < members.size(); ++block) {
    for (const Node* node : members[block]) {
      for (int i = 0; i < std::ssize(node->outputs); ++i) {
        if (const Output value = output_of(*node, i); maker.has_slot(value))
          made[block]->outputs.push_back({value, maker.slot_of(value), maker.use_of(value)});
      }
    }
  }
  find_forms(blocks->all);
  return blocks;
}

}  // namespace weft
