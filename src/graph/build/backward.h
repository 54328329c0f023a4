#pragma once

#include "graph/op/inference.h"
#include "weft/graph.h"

namespace weft {

// What `OpDef::gradient` sees. A gradient is written with ops, and for shapes that may be unknown
// until the graph runs, even in rank: arithmetic on `shape_of` costs nothing at run time.
// The gradient of a variable's handle is that of the variable's value.
class Backward : public OpContext {
 public:
  Backward(const Node& node, Values inputs, Values outputs, Values output_gradients,
           std::vector<bool> wanted);

  const Value& in(int input) const { return inputs_[input]; }
  const Values& ins() const { return inputs_; }
  const Value& out(int output = 0) const { return outputs_[output]; }
  const Values& outs() const { return outputs_; }
  // The gradient that reaches an output; zeros if none does.
  Value dy(int output = 0) const;
  bool has_dy(int output) const { return static_cast<bool>(output_gradients_[output]); }
  // Whether anything asks for an input's gradient. Only worth testing where that would throw, or
  // add many nodes.
  bool wants(int input) const { return wanted_[input]; }

  Graph graph() const { return outputs_[0].graph(); }
  // Those of the node's own attributes, to pass on to another op.
  Attrs attrs(std::initializer_list<std::string_view> names) const;

 private:
  Values inputs_;
  Values outputs_;
  Values output_gradients_;
  std::vector<bool> wanted_;
};

// `apply`, for an op's first output.
Value call(std::string_view op, const Values& inputs, Attrs attrs = {}, Location where = {});

// Zeros that can stand for the gradient of `x`: for a variable's handle, in the variable's shape.
Value zero_gradient(const Value& x);

// The sum of `gradient` over the axes along which `x` was broadcast to its shape.
Value unbroadcast(const Value& gradient, const Value& x);

}  // namespace weft
