#pragma once

// A segment is compiled a block at a time. New sizes then cost only the blocks that they reach, and
// a model's repeated layers cost one.

#include <deque>

#include "runtime/cut/segment_spec.h"

namespace weft {

// A value with no more elements than this passes between blocks as a constant, if it is one.
inline constexpr std::int64_t max_known_elements = 16;

// Nodes that become one program. Values pass between blocks through numbered slots.
struct Block {
  // How a value leaves: as any view, as a constant, dense, or dense in memory of its own.
  enum class Use { view, known, dense, fresh };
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

// What follows the block that readies a ScanLoop's inputs. Numbers are slots.
struct ScanBlocks {
  static constexpr int none = -1;

  struct Bound {
    int start, limit;
  };
  struct Read {
    int tensor, start, element_shape, row;
  };
  // One for each output of the body.
  struct Collected {
    // A list that is pushed to has no start, and its size is the most that it may hold.
    int start, size;
    bool keeps_last;
    std::vector<int> element_shapes;
    std::vector<std::int64_t> declared_sizes;
    std::vector<int> stacked;
  };

  std::vector<Bound> bounds;
  std::vector<Read> reads;
  std::vector<int> invariants;
  std::vector<Collected> collected;
  // It takes the rows of many iterations at once. Null if there is no such work.
  const Block* lifted = nullptr;
  const Block* body = nullptr;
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
