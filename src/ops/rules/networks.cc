// vmap's rules for the layers of networks. The examples become further images; or, where each has
// its own weights or statistics, further groups of channels.

#include "core/dtypes.h"
#include "ops/nn/layout.h"
#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

int channel_axis(const Batching& op, int rank) {
  return nn::Layout(op).channels_first() ? 1 : rank - 1;
}

// The sizes of an example, once `examples` of them are merged into one axis.
Value merged_sizes(const Value& sizes, int axis, const Value& examples) {
  const Value is_merged = equal(range(0, count_of(sizes)), axis);
  return sizes * where(is_merged, indices_as(examples, sizes.dtype()), 1);
}

// The inputs of a convolution and of its gradients have these roles, in this order. The one that is
// the result is missing, or tells only its shape.
enum Part { images, kernel, output };

Part result_of(const Batching& op) {
  if (op.input_count() == 2) return output;
  return op.node().op_name.find("Filter") == std::string::npos ? images : kernel;
}

// There must be at least one group of channels.
Value with_an_example(const Batching& op, const Value& batch) {
  if (op.batch().known_size() > 0) return batch;
  const int rank = batch.shape().rank();
  const Value is_after_first = equal(range(0, int_scalar(op, 2 * rank)), 1);
  const Value widths = where(is_after_first, maximum(1 - op.batch().size(), 0), 0);
  return call("Pad", {batch, reshape(widths, {rank, 2})});
}

}  // namespace

Values batch_images(const Batching& op) {
  if (!knows_ranks(op)) return {};
  if (op.has_attr("include_batch_in_index") && op.attr<bool>("include_batch_in_index")) return {};
  Values inputs = op.ins();
  Value rows;
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.rank(i) >= 4) {
      const Value batch = op.whole(i);
      rows = size_at(batch, 1);
      inputs[i] = merged_into(batch, 0);
    } else if (op.varies(i)) {
      return {};
    }
  }
  // An average's gradient is told the images' sizes.
  if (is_const_input(op, 0)) inputs[0] = merged_sizes(inputs[0], 0, op.batch().size());
  Values outputs = op.apply(inputs);
  for (Value& y : outputs) {
    if (!y.shape().has_rank()) return {};
    y = split_from(y, 0, op.batch().size(), rows);
  }
  return outputs;
}

Values batch_convolution(const Batching& op) {
  if (has_varying_const(op) || !knows_ranks(op)) return {};
  const Part result = result_of(op);
  const int rank = op.rank(result == images ? kernel : images);
  const bool is_told_sizes = result != output && is_const_input(op, result);
  if (is_told_sizes && op.shape(result) != Shape{rank}) return {};
  const bool has_groups = result == kernel || op.varies(kernel);
  const auto axis_of = [&](int part) {
    if (!has_groups) return 0;
    if (part != kernel) return channel_axis(op, rank);
    return op.node().op_name.starts_with("Depthwise") ? rank - 2 : rank - 1;
  };
  const Value size = op.batch().size();
  const bool is_padded = has_groups && op.batch().known_size() <= 0;
  const Value examples = is_padded ? maximum(size, 1) : size;

  Values inputs = op.ins();
  Value rows;
  for (int part = 0; part < op.input_count(); ++part) {
    if (part == result && is_told_sizes) {
      inputs[part] = merged_sizes(inputs[part], axis_of(part), examples);
    } else if (has_groups) {
      inputs[part] = merged_into(with_an_example(op, op.whole(part)), axis_of(part));
    } else if (part != kernel) {
      const Value batch = op.whole(part);
      rows = size_at(batch, 1);
      inputs[part] = merged_into(batch, 0);
    }
  }
  const Value merged = op.apply(inputs)[0];
  const int axis = axis_of(result);
  const Value each = has_groups ? size_at(merged, axis) / examples : rows;
  const Value batch = split_from(merged, axis, examples, each);
  if (!is_padded) return {batch};
  return {slice(batch, Dims(rank + 1, 0), op.batch().sizes(example_sizes(batch)))};
}

Values batch_normalization(const Batching& op) {
  if (!knows_ranks(op)) return {};
  const bool is_gradient = op.node().op_name.find("Grad") != std::string::npos;
  const int image_count = is_gradient ? 2 : 1, axis = channel_axis(op, op.rank(0));
  Values inputs;
  for (int i = 0; i < op.input_count(); ++i) {
    inputs.push_back(i < image_count ? merged_into(op.whole(i), axis) : reshape(op.whole(i), {-1}));
  }
  const Value size = op.batch().size(), channels = size_at(op.whole(0), axis + 1);
  Values outputs = op.apply(inputs);
  for (int i = 0; i < op.output_count(); ++i) {
    const bool is_filler = i >= (is_gradient ? 3 : 5);
    outputs[i] = is_filler ? op.batch().whole({outputs[i]})
                           : split_from(outputs[i], i == 0 ? axis : 0, size, channels);
  }
  return outputs;
}

Values batch_bias(const Batching& op) {
  if (!knows_ranks(op)) return {};
  const int rank = op.rank(0), channels = channel_axis(op, rank);
  if (op.input_count() == 1) {
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != channels) axes.push_back(axis + 1);
    }
    return {sum(op.in(0), {.axes = axes})};
  }
  Value bias = op.in(1);
  for (int axis = channels + 1; axis < rank; ++axis) bias = expand_dims(bias, -1);
  return {op.in(0) + (op.varies(1) ? with_example_rank(bias, rank) : bias)};
}

Values batch_cross_entropy(const Batching& op) {
  if (!knows_ranks(op)) return {};
  const Values both = broadcast_together(op);
  Values outputs = op.apply({merged_into(both[0], 0), merged_into(both[1], 0)});
  for (Value& y : outputs) y = split_from(y, 0, op.batch().size(), size_at(both[0], 1));
  return outputs;
}

Values batch_l2_loss(const Batching& op) {
  const Value x = is_narrow_float(op.out_dtype()) ? cast(op.in(0), f32) : op.in(0);
  return {cast(call("Sum", {square(x), range(1, rank_of(x))}) * 0.5, op.out_dtype())};
}

}  // namespace weft
