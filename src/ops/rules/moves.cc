// vmap's rules for ops that take a shape, or something for each axis.

#include "graph/build/builder.h"
#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

// The op, with `first` before the entries of input 1.
Values with_first_entry(const Batching& op, int first, const Value& entries) {
  if (op.varies(1)) return {};
  return op.apply({op.in(0), prefixed(int_scalar(op, first), entries)});
}

}  // namespace

// The op is asked for an example's shape: sizes that it works out could be others for a batch that
// is empty, or has one example.
Values batch_reshape(const Batching& op) {
  if (has_varying_const(op)) return {};
  Values example = op.ins();
  example[0] = op.specimen(0);
  const Value reshaped = op.apply(example)[0];
  refine_shape(reshaped, op.out_shape());
  return {reshape(op.in(0), op.batch().sizes(shape_of(reshaped)))};
}

Values batch_broadcast(const Batching& op) {
  if (has_varying_const(op)) return {};
  const int shape_input = is_const_input(op, 0) ? 0 : 1;
  const Value &x = op.in(1 - shape_input), &sizes = op.in(shape_input);
  const int64_t rank = sizes.shape().count();
  const Value aligned = rank == dynamic ? with_example_rank(x, count_of(sizes))
                                        : with_example_rank(x, static_cast<int>(rank));
  return {broadcast_to(aligned, op.batch().sizes(sizes))};
}

// Only for those that have a stream of their own. A seed's numbers depend on the whole shape.
Values batch_sampler(const Batching& op) {
  if (op.node().is("Multinomial")) return with_more_rows(op, 1);
  if (!is_const_input(op, 0) || any_set(mask_of(op.mapped()))) return {};
  Values inputs = op.ins();
  inputs[0] = op.batch().sizes(inputs[0]);
  return op.apply(inputs);
}

Values batch_transpose(const Batching& op) { return with_first_entry(op, 0, later_axes(op, 1)); }

Values batch_reverse(const Batching& op) {
  if (op.in(1).dtype() == boolean) return with_first_entry(op, 0, op.in(1));
  return with_later_axes(op, 1);
}

Values batch_tile(const Batching& op) { return with_first_entry(op, 1, op.in(1)); }

Values batch_pad(const Batching& op) {
  if (!data_inputs(op, 1)) return {};
  Values inputs = op.ins();
  const Value none = op.graph().constant(Tensor(inputs[1].dtype(), {1, 2}), {});
  inputs[1] = concat({none, inputs[1]}, 0);
  return op.apply(inputs);
}

Values batch_slice(const Batching& op) {
  if (has_varying_const(op)) return {};
  Values inputs = op.ins();
  inputs[0] = is_const_input(op, 0) ? op.batch().sizes(op.in(0)) : op.whole(0);
  inputs[1] = prefixed(int_scalar(op, 0), inputs[1]);
  inputs[2] = prefixed(int_scalar(op, -1), inputs[2]);
  if (op.node().is("Slice")) return op.apply(inputs);

  inputs[3] = prefixed(int_scalar(op, 1), inputs[3]);
  Attrs masks;
  for (const std::string name : {"begin", "end", "ellipsis", "new_axis", "shrink_axis"}) {
    const auto mask = static_cast<std::uint64_t>(op.attr<int64_t>(name + "_mask"));
    const bool takes_all = name == "begin" || name == "end";
    masks.emplace_back(name + "_mask", static_cast<int64_t>(mask << 1 | (takes_all ? 1 : 0)));
  }
  if (op.node().is("StridedSliceGrad")) {
    inputs[4] = op.whole(4);
  } else if (op.input_count() > 4 && op.varies(4)) {
    const Value region = call("StridedSlice", {inputs.begin(), inputs.begin() + 4}, masks);
    inputs[4] = with_example_rank(inputs[4], rank_of(region) - 1);
  }
  return op.apply(inputs, masks);
}

}  // namespace weft
