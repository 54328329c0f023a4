#pragma once

#include <mutex>
#include <set>

#include "graph/ir/node.h"
#include "runtime/environment/environment.h"

namespace weft {

struct CompiledSegment;
struct VariableState;

// A run of lowerable nodes on one device.
struct SegmentSpec {
  struct Input {
    Output value;
    // Whether the value decides a shape, so that each one compiles anew.
    bool is_key = false;
  };

  // In an order in which they can run. A loop is followed by the nodes that it holds.
  std::vector<const Node*> nodes;
  // What the nodes take from outside: on each run, or once and for all.
  std::vector<Input> inputs;
  std::vector<std::pair<Output, Tensor>> constants;
  std::vector<Output> outputs;
  // Whether it has loops or lists, and so may have no program for some inputs.
  bool unrolls_loops = false;
};

// The variables of one run of a segment.
struct VariableBinding {
  struct Use {
    VariableState* state;
    bool is_written = false;
  };
  // Each once, in the order in which they are locked.
  std::vector<Use> variables;
  // Each handle among the segment's inputs and constants, and its variable's number.
  std::vector<std::pair<Output, int>> handles;
};

// Compiles a segment for each set of shapes that it meets, and runs it. Thread-safe.
class Segment {
 public:
  Segment(SegmentSpec spec, Device& device, Environment& environment);
  ~Segment();

  // It may take the inputs. Its reads and updates of variables are one atomic action.
  Tensors run(std::span<Tensor> inputs) const;
  // The same, with `outputs` as CompiledSegment::run takes them. Where it cannot unroll its loops,
  // it does nothing and returns false.
  bool try_run(std::span<Tensor> inputs, std::span<Tensor> outputs) const;

  bool is_on_host() const { return device_.memory() == nullptr; }
  std::size_t output_count() const { return spec_.outputs.size(); }
  std::span<const Node* const> nodes() const { return spec_.nodes; }

 private:
  struct Handle {
    Output value;
    const Node* user;
    bool is_written;
    // Its number among the inputs, or else its tensor.
    int input;
    Tensor constant;
  };

  void find_handles();
  VariableBinding bind(std::span<const Tensor> inputs) const;
  void write_key(std::span<const Tensor> inputs, const VariableBinding& binding, Dims& key) const;
  bool may_compile(const Dims& key) const;

  SegmentSpec spec_;
  Device& device_;
  Environment& environment_;
  std::vector<Handle> handles_;
  // Set if every handle is a constant.
  std::optional<VariableBinding> fixed_binding_;

  mutable std::mutex mutex_;
  // The keys that it has unrolled its loops for.
  mutable std::set<Dims> unrolled_;
};

}  // namespace weft
