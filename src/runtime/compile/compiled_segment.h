#pragma once

#include "program/ir/string_ids.h"
#include "runtime/compile/segment.h"
#include "runtime/compile/steady_values.h"

namespace weft {

// A segment's program for one set of shapes, and how tensors get in and out of it.
struct CompiledSegment {
  // Where a tensor comes from. What the program would only copy is passed on instead.
  struct Source {
    enum class Kind { constant, input, variable, computed, run_count };
    Kind kind;
    int index = 0;
    Shape shape;
    Tensor constant;
  };
  struct Argument {
    Source::Kind kind;
    // A constant's is among `constants`.
    int index;
    // Otherwise nothing but hoisted work touches its elements.
    bool is_used = false;
  };
  struct Computed {
    DType dtype;
    Shape shape;
    // An input or a variable that it starts as a copy of, and whose memory it takes if it can.
    std::optional<Source> donor;
  };

  // Fills the empty tensors of `given`, one for each output, and writes into the others.
  // The caller holds the variables' locks.
  void run(std::span<Tensor> inputs, const VariableBinding& binding, std::span<Tensor> given) const;

  // Set if it has loops for which there is no program.
  bool declines = false;
  std::size_t footprint = 1024;
  std::shared_ptr<const Executable> executable;
  // Null if the device computes in host memory.
  DeviceMemory* device_memory = nullptr;
  // Null if it has none.
  std::shared_ptr<const StringIds> strings;
  std::vector<std::atomic<std::uint64_t>*> run_counts;
  // The program's inputs, the further ones that were hoisted out of it, and its outputs.
  std::vector<Argument> arguments;
  Tensors constants;
  std::shared_ptr<const SteadyValues> hoisted;
  std::vector<Computed> computed;
  // The segment's outputs.
  std::vector<Source> outputs;
  // The variables that the program changes in place, and those that get another tensor.
  std::vector<int> updated;
  std::vector<std::pair<int, Source>> replaced;
};

// What compiling needs to know of a run's variables, so that it need not hold their locks.
struct VariableTypes {
  const VariableBinding& binding;
  bool is_fixed;
  // Nothing for one that has no value.
  std::vector<std::optional<Shape>> shapes;
};

}  // namespace weft
