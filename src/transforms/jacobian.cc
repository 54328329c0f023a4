#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/control_flow.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// The gradients of one element of `y`, by its row-major position.
Values element_gradients(const Value& y, const Value& position, const Values& xs, Location where) {
  const Value is_chosen = equal(range(0, call("Size", {y})), position);
  const Value seed = reshape(cast(is_chosen, y.dtype()), shape_of(y));
  refine_shape(seed, y.shape());
  return vector_jacobian_product({y}, xs, {seed}, where);
}

// Both of these give, for each of `xs`, a row for each element of `y`.
Values rows_by_loop(const Value& y, const Values& xs, const Values& zeros, Location where) {
  Graph graph = y.graph();
  const Value count = call("Size", {y});
  Values initial{graph.constant(Tensor::scalar(0))};
  for (const Value& zero : zeros) initial.push_back(empty_list(graph, zero.dtype(), zero.shape()));
  const Values last = while_loop(
      initial, [&](const Values& state) { return state[0] < count; },
      [&](const Values& state) {
        Values next{state[0] + 1};
        for (const Value& row : element_gradients(y, state[0], xs, where)) {
          next.push_back(list_push(state[next.size()], row));
        }
        return next;
      });
  Values rows;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    rows.push_back(call("TensorListStack", {last[i + 1], shape_of(zeros[i])},
                        {{"element_dtype", zeros[i].dtype()}}));
  }
  return rows;
}

Values rows_one_by_one(const Value& y, const Values& xs, Location where) {
  std::vector<Values> parts(xs.size());
  for (int position = 0; position < y.shape().count(); ++position) {
    const Values row =
        element_gradients(y, y.graph().constant(Tensor::scalar(position)), xs, where);
    for (std::size_t i = 0; i < xs.size(); ++i) parts[i].push_back(row[i]);
  }
  Values rows;
  for (const Values& part : parts) rows.push_back(stack(part));
  return rows;
}

}  // namespace

Values jacobian(const Value& y, const WithRespectTo& xs, Location where) {
  const auto at_caller = y.graph().attribute_to(where);
  Values zeros;
  for (const Value& x : xs.values()) zeros.push_back(zero_gradient(x));
  Values rows;
  try {
    rows = rows_by_loop(y, xs.values(), zeros, where);
  } catch (const Error& error) {
    // TensorFlow 1's branches and TensorArrays cannot be differentiated from inside a loop.
    if (error.code() != Code::unimplemented || y.shape().count() <= 0) throw;
    rows = rows_one_by_one(y, xs.values(), where);
  }
  Values blocks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    blocks.push_back(reshape(rows[i], concat({shape_of(y), shape_of(zeros[i])}, 0)));
  }
  return blocks;
}

}  // namespace weft
