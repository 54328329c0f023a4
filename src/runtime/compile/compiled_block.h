#pragma once

#include "program/ir/string_ids.h"
#include "program/passes/reuse.h"
#include "runtime/compile/steady_values.h"
#include "runtime/cut/blocks.h"

namespace weft {

// A value as a block is given it: a constant, a handle, or a view of some storage. It points into
// what outlives the linking.
struct Passed {
  enum class Life : std::uint8_t { passing, steady, written };

  // For a variable's handle, the dtype and dims are the value's, and the dims null if it has none.
  DType dtype = DType::unknown;
  const Dims* dims = nullptr;
  const Tensor* known = nullptr;
  const VariableState* variable = nullptr;
  // Null if it is dense, and all of its storage.
  const Dims* strides = nullptr;
  std::int64_t offset = 0;
  // Among a block's inputs, the number of the first with the same one.
  int storage = -1;
  std::int64_t storage_count = 0;
  Life life = Life::passing;
  // Of a handle, the slot that it came into the segment by.
  int handle = -1;
  // See ProgramBuilder::holds_image.
  bool holds_image = false;
  // Null unless the strides are those of an image with these dims, which the value is a reshape of.
  const Dims* image_dims = nullptr;
};

// A block's program for inputs of certain types.
struct CompiledBlock {
  // The storage of an input, a weight among the block's constants, or how often a node has run.
  struct Argument {
    int input = -1;
    Tensor weight;
    std::atomic<std::uint64_t>* run_count = nullptr;
    // Otherwise nothing but hoisted work touches its elements.
    bool is_used = false;
  };
  struct Steady {
    std::shared_ptr<SteadyWork> work;
    // Among the arguments, and then the hoisted values.
    std::vector<std::size_t> inputs;
    // Of each of its instructions.
    std::vector<int> origins;
  };
  struct Result {
    // The last three are views: of `tensor`, of an input's storage, and of a computed one.
    enum class Kind { known, handle, constant, input, computed };

    Kind kind;
    int index = 0;
    DType dtype = DType::unknown;
    Dims dims;
    Tensor tensor;
    // As in Passed.
    std::optional<Dims> strides;
    std::int64_t offset = 0;
    bool holds_image = false;
    std::optional<Dims> image_dims;
  };
  struct Computed {
    DType dtype;
    std::int64_t count;
  };

  // Null if it has no instructions. It takes the next three, in this order.
  std::shared_ptr<const Executable> executable;
  std::vector<Argument> arguments;
  std::vector<Steady> hoisted;
  std::vector<Computed> computed;
  std::vector<Result> results;
  std::vector<Reuse> reuses;
  // By input, the variables that it changes in place, and those that get another tensor.
  std::vector<int> updated;
  std::vector<std::pair<int, Result>> replaced;
  StringIds strings;
  std::size_t footprint = 0;
};

// All of the inputs that their program depends on.
void append_key(Dims& key, std::span<const Passed> inputs);

// An instruction's origin is its node's position in the block. It may throw Declined.
std::shared_ptr<const CompiledBlock> compile_block(const Block& block,
                                                   std::span<const Passed> inputs, Device& device,
                                                   Environment& environment);

}  // namespace weft
