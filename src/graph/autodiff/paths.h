#pragma once

#include <memory>
#include <span>

#include "graph/ir/node.h"

namespace weft {

// The outputs that a gradient can flow through. It flows along floats, variables' handles and
// variants, into and out of functions, and from a capture to the value that was captured.
class GradientPaths {
 public:
  // Everything that the gradients of `ys` reach. The parameters of `loop_body`, if there is one,
  // lead on to its results, as they do from one iteration to the one before.
  explicit GradientPaths(std::span<const Output> ys, const Function* loop_body = nullptr);
  ~GradientPaths();

  // Drops the outputs that are on no path to one of `xs`.
  void restrict_to(std::span<const Output> xs);
  bool contains(Output output) const;
  // A StackPopV2 of values that was reached, or null. No edge tells where its value came from.
  const Node* stack_pop() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The hint that gives an IdentityN a gradient of its own. The function takes the gradient of
// output 0 and the inputs after the first, and gives the gradients of the first few of those.
inline constexpr const char* custom_gradient_hint = "_weft_gradient";

// That function, or null.
const Function* custom_gradient_of(const Node& node);

}  // namespace weft
