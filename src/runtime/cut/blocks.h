#pragma once

// A segment is compiled a block at a time. New sizes then cost only the blocks that they reach, and
// a model's repeated layers cost one.

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "runtime/cut/segment_spec.h"
#include "runtime/scans/scan_loop.h"

namespace weft {

// A value with no more elements than this passes between blocks as a constant, if it is one.
inline constexpr std::int64_t max_known_elements = 16;

// Nodes that become one program. Values pass between blocks through numbered slots.
struct Block {
  // How a value leaves: as any view, as a constant, dense, or dense in memory of its own, which as
  // a row it shares with rows that are the same.
  enum class Use { view, known, dense, fresh, row };
  struct Port {
    Output value;
    int slot;
    Use use = Use::view;
  };

  std::vector<const Node*> nodes;
  // Each node's position in the segment. Empty if they are all of it.
  std::vector<int> origins;
  std::vector<std::pair<Output, Tensor>> constants;
  std::vector<Port> inputs, outputs;
  // Values that it leaves in the memory of inputs, by their number.
  std::vector<std::pair<int, Output>> updates;
  bool unrolls_loops = false;
  // The first of the blocks that compute the same from the same inputs, and so share programs.
  const Block* form = nullptr;
};

// What follows the block that readies a ScanLoop's inputs.
struct ScanBlocks {
  ScanLoop loop;
  // The slots of its values: those of the body, those that are known, and dense ones from outside.
  absl::flat_hash_map<Output, int> slots, known, stacks;
  // Null where there is no such work. `fixed` gives the rows that are the same each time.
  const Block *fixed = nullptr, *lifted = nullptr, *body = nullptr, *sunk = nullptr;
  // The body's other outputs are only for `sunk`.
  std::size_t kept_outputs = 0;
};

// The first slots are the segment's inputs, and then its constants.
struct Blocks {
  struct Stage {
    const Block* block;
    std::optional<ScanBlocks> scan;
  };

  std::deque<Block> all;
  std::vector<Stage> stages;
  // The slot of each of the segment's outputs.
  std::vector<int> outputs;
  int slot_count = 0;
};

Blocks as_one_block(const SegmentSpec& spec);

// Null if there is nothing to gain, as when no size varies, or if a loop is not a ScanLoop.
std::unique_ptr<const Blocks> cut_into_blocks(const SegmentSpec& spec);

}  // namespace weft
