#pragma once

// Branches, loops and lists that are part of the graph, and so may depend on its values.
//
// Each callback runs once, now, to build a part of the graph. It may use any Value or Variable from
// outside, but the Values that it makes cannot leave it other than as its results. Its reads and
// updates of variables, and its other effects, all run, in the order in which it adds them.

#include <functional>
#include <utility>
#include <vector>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

// Runs one branch, by a bool scalar. Both must give as many values, of the same dtypes.
Values cond(const Value& condition, const std::function<Values()>& if_true,
            const std::function<Values()>& if_false, Location where = here());
Value cond(const Value& condition, const std::function<Value()>& if_true,
           const std::function<Value()>& if_false, Location where = here());

// Runs the branch that an i32 scalar picks, or the last if there is no such branch.
Values switch_case(const Value& index, const std::vector<std::function<Values()>>& branches,
                   Location where = here());

struct LoopOptions {
  // A shape for each variable that holds in every iteration, with `dynamic` for sizes that change.
  // Without them, each variable keeps the shape of its initial value.
  std::vector<Shape> shapes;
};

// For as long as `condition` gives true, replaces the variables with what `body` gives.
// It returns their last values.
Values while_loop(const Values& initial, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body, const LoopOptions& options = {},
                  Location where = here());

// A list is a Value that holds any number of tensors, and can be a loop's variable. It never
// changes: these functions give new lists, and copy no elements to do so. Indices are i32.

// Every element must fit `element_shape`, and may have other sizes where that is `dynamic`.
Value empty_list(Graph graph, DType dtype, const Shape& element_shape, Location where = here());
// The rows of `x`.
Value list_of_rows(const Value& x, Location where = here());
// The elements along a new first axis.
Value list_stack(const Value& list, Location where = here());

Value list_size(const Value& list, Location where = here());
Value list_get(const Value& list, const Operand& index, Location where = here());
Value list_set(const Value& list, const Operand& index, const Value& element,
               Location where = here());
Value list_push(const Value& list, const Value& element, Location where = here());
// The list without its last element, and that element.
std::pair<Value, Value> list_pop(const Value& list, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
