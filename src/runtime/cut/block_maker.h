#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include "runtime/cut/blocks.h"
#include "runtime/cut/seams.h"

namespace weft {

// Makes blocks of a segment's nodes, and gives slots to the values that pass between them.
class BlockMaker {
 public:
  using Nodes = std::vector<const Node*>;

  BlockMaker(const SegmentSpec& spec, const Seams& seams, Blocks& blocks);

  // A variable's handle has one slot, through whatever it has passed.
  int slot_of(Output value);
  bool has_slot(Output value) const { return slots_.contains(value); }
  int new_slot() { return blocks_.slot_count++; }
  void bind(Output value, int slot) { slots_[value] = slot; }
  // How a value of the outermost function leaves its block.
  Block::Use use_of(Output value) const;

  // Of `nodes`, and those that they or `wanted` need among the ones that `is_copied`.
  Block& add(Nodes nodes, std::span<const Output> wanted,
             absl::FunctionRef<bool(const Node*)> is_copied);
  // It copies the work on weights.
  Block& add(Nodes nodes, std::span<const Output> wanted = {});

  int position_of(const Node* node) const { return positions_.at(node); }
  // In all blocks.
  std::size_t node_count() const { return node_count_; }

 private:
  void find_known_values();
  const Tensor* inlined_constant(Output value) const;

  const SegmentSpec& spec_;
  const Seams& seams_;
  Blocks& blocks_;
  const absl::flat_hash_set<Output> results_{spec_.outputs.begin(), spec_.outputs.end()};
  absl::flat_hash_map<Output, int> slots_;
  absl::flat_hash_map<Output, Tensor> constants_;
  absl::flat_hash_map<const Node*, int> positions_;
  absl::flat_hash_set<Output> known_;
  std::size_t node_count_ = 0;
};

}  // namespace weft
