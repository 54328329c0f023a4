#pragma once

// A function's derivative, in two halves: a forward one that also gives the values that the
// backward one needs. Nothing runs twice, so random ops and updates of state keep their meaning.

#include <functional>
#include <vector>

#include "graph/autodiff/differentiate.h"

namespace weft {

struct SplitRequest {
  std::vector<TensorType> parameter_types;
  // The gradient of each result, or empty. Only its dtype is used.
  Values seeds;
  // For each parameter.
  std::vector<bool> is_wanted;
  // For a loop's body, whether each parameter stays the same. The others have to be saved, and they
  // get zeros if no gradient reaches them. Empty for other functions.
  std::vector<bool> is_invariant;
};

struct SplitFunction {
  struct Saved {
    // Positions among the results of `forward`.
    int value = 0;
    // If the value may be dead: an i32 that is zero if it is alive. Otherwise -1.
    int deadness = -1;
  };

  // Its results are the function's own, and then those that had to be added.
  FunctionRef forward;
  // It takes the function's arguments, the seeds, `saved` and `reads`.
  FunctionRef backward;
  std::vector<Saved> saved;
  // The parameters that are handles of variables which a loop reads, and never changes.
  std::vector<int> reads;
  // For each result of `backward`, the parameter that it is the gradient of.
  std::vector<int> differentiated;
};

// `op` is the node that runs `function`.
SplitFunction split_function(const Backward& op, const Function& function,
                             const SplitRequest& request);

// Adds the backward half, and gives a gradient or nothing for each of `arguments`. `result` gives
// a result of the forward half, and `reads` has a value for each of `split.reads`.
Values add_backward_half(const SplitFunction& split, const Values& arguments, const Values& seeds,
                         const std::function<Value(int position)>& result,
                         const Values& reads = {});

// Something cheap of this dtype, for a result that nothing will look at.
Value unused_value(Graph graph, const TensorType& type);

// Makes the node that `op` differentiates into one that has the same inputs and gives the same
// outputs, and then more. `changes` replace attributes. It gives all the outputs.
Values extend_forward_node(const Backward& op, std::string_view op_name, const Attrs& changes);

}  // namespace weft
