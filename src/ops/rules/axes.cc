// vmap's rules for ops that work along any axes, or on each element.

#include <algorithm>

#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

Values with_whole(const Batching& op, const Dims& positions) {
  Values inputs = op.ins();
  for (const int64_t i : positions) inputs[i] = op.whole(static_cast<int>(i));
  return inputs;
}

}  // namespace

Values with_leading_axis(const Batching& op, int count) {
  const std::optional<Dims> data = data_inputs(op, count);
  if (!data || (op.output_count() > 1 && !op.out_shape().has_rank())) return {};
  Attrs changes;
  if (op.has_attr("shape"))
    changes.emplace_back("shape", op.batch().shape(op.attr<Shape>("shape")));
  Values outputs = op.apply(with_whole(op, *data), changes);
  // One that was not asked for, as an SVD's vectors may not be, is the same empty vector as ever.
  for (int i = 1; i < op.output_count(); ++i) {
    if (outputs[i].shape() == Shape{0} && op.out_shape(i) == Shape{0})
      outputs[i] = op.batch().whole({outputs[i]});
  }
  return outputs;
}

Values with_more_rows(const Batching& op, int count) {
  const std::optional<Dims> data = data_inputs(op, count);
  if (!data || !knows_ranks(op)) return {};
  Values inputs = with_whole(op, *data);
  const Value rows = size_at(inputs[data->front()], 1);
  for (const int64_t i : *data) inputs[i] = merged_into(inputs[i], 0);
  Values outputs = op.apply(inputs);
  for (Value& output : outputs) output = split_from(output, 0, op.batch().size(), rows);
  return outputs;
}

Values with_later_axes(const Batching& op, int count) {
  const std::optional<Dims> data = data_inputs(op, count);
  if (!data) return {};
  Values inputs = with_whole(op, *data);
  Attrs changes;
  for (const char* name : {"axis", "batch_dim", "seq_dim"}) {
    if (op.has_attr(name)) changes.emplace_back(name, later_axis(op.attr<int64_t>(name)));
  }
  if (changes.empty()) {
    int last = op.input_count() - 1;
    while (!is_const_input(op, last)) --last;
    inputs[last] = later_axes(op, last);
  }
  return op.apply(inputs, changes);
}

Values batch_elementwise(const Batching& op) {
  const OpDef& def = op.node().op->def;
  if (def.shape == broadcast_inputs || op.input_count() == 1) return op.apply(aligned_inputs(op));
  if (def.shape == all_inputs_alike) return with_leading_axis(op, all_inputs);
  // Then examples whose shapes do not fit would compare as one scalar.
  if (op.has_attr("incompatible_shape_error") && !op.attr<bool>("incompatible_shape_error"))
    return {};
  return op.apply(broadcast_together(op));
}

// The condition lines up with the first axes.
Values batch_select(const Batching& op) {
  const Value if_true = op.whole(1);
  Value condition = op.whole(0);
  if (knows_ranks(op)) {
    while (condition.shape().rank() <= op.rank(1)) condition = expand_dims(condition, -1);
  } else {
    const Value ones =
        call("Fill", {stack({rank_of(if_true) - rank_of(condition)}), int_scalar(op, 1)});
    condition = reshape(condition, concat({shape_of(condition), ones}, 0));
  }
  return {call("SelectV2", {condition, if_true, op.whole(2)})};
}

// Its message shows the data of all examples.
Values batch_assertion(const Batching& op) {
  Values inputs = op.ins();
  inputs[0] = call("All", {reshape(inputs[0], {-1}), int_scalar(op, 0)});
  return op.apply(inputs);
}

}  // namespace weft
