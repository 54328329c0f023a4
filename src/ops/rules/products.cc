// vmap's rules for products and linear systems. An operand that is shared is never repeated.

#include <algorithm>

#include "ops/math/einsum_equation.h"
#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

Values einsum_with_batch(const Batching& op, math::Equation equation, const Values& inputs) {
  const math::Labels spare = math::without("ZYXWVUTSRQPONMLKJIHGFEDCBAzyxwvutsrqponmlkjihgfedcba",
                                           equation.inputs.front() + equation.inputs.back());
  if (spare.empty()) return {};
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.varies(i)) equation.inputs[i].insert(0, 1, spare[0]);
  }
  equation.output.insert(0, 1, spare[0]);
  return {einsum(equation.text(), inputs)};
}

}  // namespace

Values batch_matmul(const Batching& op) {
  const auto in_output_type = [&](Values inputs) {
    for (Value& x : inputs) x = x.dtype() == op.out_dtype() ? x : cast(x, op.out_dtype());
    return inputs;
  };
  if (op.has_attr("adj_x")) {
    return {call("BatchMatMulV2", in_output_type(aligned_inputs(op)),
                 {{"adj_x", op.attr<bool>("adj_x")}, {"adj_y", op.attr<bool>("adj_y")}})};
  }
  const bool flips_a = op.attr<bool>("transpose_a"), flips_b = op.attr<bool>("transpose_b");
  const Values inputs = in_output_type(op.ins());
  // One example's gradient of a layer's weights is an outer product. As a map, it fuses with its
  // norm or its sum, and need never be stored.
  if (knows_ranks(op) && op.shape(0)[flips_a ? 0 : 1] == 1 && op.shape(1)[flips_b ? 1 : 0] == 1) {
    return {with_axis_moved(inputs[0], -1, flips_a ? -2 : -1) *
            with_axis_moved(inputs[1], -1, flips_b ? -2 : -1)};
  }
  const std::vector<math::Labels> labels{flips_a ? "ki" : "ik", flips_b ? "jk" : "kj"};
  return einsum_with_batch(op, {labels, "ij"}, inputs);
}

Values batch_einsum(const Batching& op) {
  return einsum_with_batch(op, {op.attr<std::string>("equation"), op.input_count()}, op.ins());
}

// A shared matrix is factored once, for the right-hand sides of all examples.
Values batch_solve(const Batching& op) {
  if (!data_inputs(op, 2) || !knows_ranks(op)) return {};
  const int rank = std::max(op.rank(0), op.rank(1));
  Values inputs = op.ins();
  if (op.varies(0)) {
    for (const int i : {0, 1}) inputs[i] = with_example_rank(op.whole(i), rank);
    return op.apply(inputs);
  }
  inputs[1] = merged_into(op.in(1), op.rank(1) - 1);
  return {split_from(op.apply(inputs)[0], rank - 1, op.batch().size(), size_at(op.in(1), -1))};
}

}  // namespace weft
