#pragma once

// Forward mode: carries the tangents of some values along to those that are computed from them.

#include "graph/op/inference.h"
#include "weft/graph.h"

namespace weft {

// What `OpDef::tangent` sees. At least one input has a tangent. A rule gives one for each output,
// empty for zeros; or none at all, and they then follow from the op's gradient.
class Forward : public OpContext {
 public:
  Forward(Node& node, Values input_tangents, std::vector<bool> wanted);

  const Value& in(int input) const { return inputs_[input]; }
  const Values& ins() const { return inputs_; }
  const Value& out(int output = 0) const { return outputs_[output]; }
  const Values& outs() const { return outputs_; }
  // The tangent of an input; zeros if it has none.
  Value dx(int input) const;
  bool has_dx(int input) const { return static_cast<bool>(input_tangents_[input]); }
  // Empty where there is none.
  const Values& dxs() const { return input_tangents_; }
  bool wants(int output) const { return wanted_[output]; }

  Graph graph() const { return outputs_[0].graph(); }
  // The node's own op, on other inputs.
  Values apply(const Values& inputs) const;

 private:
  Values inputs_;
  Values outputs_;
  Values input_tangents_;
  std::vector<bool> wanted_;
};

// Adds, to the function being built, the tangents of `ys` that follow from `xs` having `tangents`.
// One is empty where nothing flows.
Values push_forward(const Values& ys, const Values& xs, const Values& tangents);

}  // namespace weft
