#pragma once

// Turns the nodes of a function of one example into those of a batch, by each op's rule.

#include "graph/batching/batch.h"
#include "graph/batching/variation.h"
#include "graph/op/inference.h"
#include "weft/graph.h"

namespace weft {

// What `OpDef::batch` sees. Some input varies, or the op is random. A rule gives each output, as a
// batch if it varies; or none at all, and the op then runs in a loop.
class Batching : public OpContext {
 public:
  Batching(const Node& node, std::vector<Mapped> inputs, const Batch& batch, Variation& variation);

  const Batch& batch() const { return batch_; }
  Graph graph() const { return batch_.graph(); }
  Variation& variation() const { return variation_; }

  // An input as it is held: a batch only if it varies.
  const Value& in(int input) const { return inputs_[input].value; }
  Values ins() const;
  const std::vector<Mapped>& mapped() const { return inputs_; }
  bool varies(int input) const { return inputs_[input].varies; }
  const Mask& varying_outputs() const { return varying_outputs_; }
  // An input as a batch.
  Value whole(int input) const { return batch_.whole(inputs_[input]); }

  // A tensor of one example's shape, to be measured and never computed.
  Value specimen(int input) const;
  // These describe one example.
  Shape shape(int input) const;
  int rank(int input) const { return shape(input).rank(); }
  const Shape& out_shape(int output = 0) const { return node().outputs[output].shape; }

  // The node's own op, on other inputs.
  Values apply(const Values& inputs, const Attrs& changes = {}) const;

 private:
  std::vector<Mapped> inputs_;
  const Batch& batch_;
  Variation& variation_;
  Mask varying_outputs_;
};

Mask mask_of(const std::vector<Mapped>& values);

// Adds the nodes of `function` for a whole batch, to a function whose builder keeps its ops in
// order. It may throw NeedsLoop.
std::vector<Mapped> batch_function(const Function& function, const std::vector<Mapped>& arguments,
                                   const Batch& batch, Variation& variation);

}  // namespace weft
