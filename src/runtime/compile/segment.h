#pragma once

#include "runtime/compile/growth.h"
#include "runtime/cut/blocks.h"
#include "runtime/environment/environment.h"

namespace weft {

class SteadyValues;
struct CompiledSegment;
struct VariableTypes;
struct VariableState;

// The variables of one run of a segment.
struct VariableBinding {
  struct Use {
    VariableState* state;
    bool is_written = false, is_unsteady = false;
  };
  // Each once, in the order in which they are locked.
  std::vector<Use> variables;
  // Each handle's number among the segment's inputs and then its constants, and its variable's.
  std::vector<std::pair<int, int>> handles;
};

// Compiles a segment for each set of shapes that it meets, and runs it. Thread-safe.
class Segment {
 public:
  Segment(SegmentSpec spec, Device& device, Environment& environment);
  ~Segment();

  // It may take the inputs. Its reads and updates of variables are one atomic action.
  Tensors run(std::span<Tensor> inputs) const;
  // The same, with `outputs` as CompiledSegment::run takes them. Where it has no program for its
  // loops, it does nothing and returns false.
  bool try_run(std::span<Tensor> inputs, std::span<Tensor> outputs) const;

  bool is_on_host() const { return device_.memory() == nullptr; }
  std::size_t output_count() const { return spec_.outputs.size(); }
  std::span<const Node* const> nodes() const { return spec_.nodes; }

 private:
  struct Handle {
    int slot;
    const Node* user;
    bool is_written;
    // Empty for an input.
    Tensor constant;
    bool is_unsteady = false;
  };

  void find_handles();
  VariableBinding bind(std::span<const Tensor> inputs) const;
  void write_key(std::span<const Tensor> inputs, Dims& key) const;
  void append_variables(const VariableBinding& binding, Dims& key) const;
  void add_programs(std::span<const Tensor> inputs, const VariableTypes& variables,
                    const Dims& variables_key) const;
  std::shared_ptr<const CompiledSegment> compile(std::span<const Tensor> inputs,
                                                 const VariableTypes& variables) const;

  SegmentSpec spec_;
  Device& device_;
  Environment& environment_;
  std::vector<Handle> handles_;
  // Set if every handle is a constant.
  std::optional<VariableBinding> fixed_binding_;
  // Null unless it is compiled a block at a time.
  std::unique_ptr<const Blocks> blocks_;
  mutable WeakTable<Dims, const SteadyValues> steady_values_;
  mutable Growth growth_;
};

}  // namespace weft
