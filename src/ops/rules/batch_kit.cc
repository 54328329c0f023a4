#include "ops/rules/batch_kit.h"

#include <algorithm>

#include "core/tensors.h"
#include "graph/build/builder.h"

namespace weft {
namespace {

Values sizes_of(const Value& x) {
  Values sizes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) sizes.push_back(size_at(x, axis));
  return sizes;
}

}  // namespace

bool is_const_input(const Batching& op, int input) {
  return input_args(op.node())[input]->is_const;
}

bool has_varying_const(const Batching& op) { return !data_inputs(op, all_inputs); }

bool knows_ranks(const Batching& op) {
  return std::ranges::all_of(op.ins(), [](const Value& x) { return x.shape().has_rank(); });
}

std::optional<Dims> constant_ints(const Batching& op, int input) {
  const Tensor* value = constant_value(GraphAccess::output(op.in(input)));
  if (!value || op.varies(input)) return std::nullopt;
  return to_ints(*value);
}

std::optional<Dims> data_inputs(const Batching& op, int count) {
  const std::vector<const ArgSchema*> args = input_args(op.node());
  Dims positions;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!args[i]->is_const && std::ssize(positions) < count) {
      positions.push_back(i);
    } else if (op.varies(i)) {
      return std::nullopt;
    }
  }
  return positions;
}

Value int_scalar(const Batching& op, int64_t value) {
  return op.graph().constant(Tensor::scalar(static_cast<int>(value)), {});
}

int64_t later_axis(int64_t axis) { return axis < 0 ? axis : add_sizes(axis, 1); }

Value later_axes(const Batching& op, int input) {
  const Value& given = op.in(input);
  std::optional<Dims> axes = constant_ints(op, input);
  if (!axes) return where(given < 0, given, given + 1);
  std::ranges::transform(*axes, axes->begin(), later_axis);
  return op.graph().constant(Tensor::of(*axes, given.shape()).cast(given.dtype()), {});
}

Value with_example_rank(const Value& batch, int rank) {
  if (!batch.shape().has_rank())
    return with_example_rank(batch, batch.graph().constant(Tensor::scalar(rank), {}));
  Value x = batch;
  while (x.shape().rank() <= rank) x = expand_dims(x, 1);
  return x;
}

Value with_example_rank(const Value& batch, const Value& rank) {
  const Value ones = call("Fill", {stack({rank + 1 - rank_of(batch)}), scalar_like(rank, 1)});
  return reshape(batch, prefixed(size_at(batch, 0), concat({ones, example_sizes(batch)}, 0)));
}

Values aligned_inputs(const Batching& op) {
  Values inputs = op.ins();
  if (inputs.size() == 1) return inputs;
  const auto align = [&](const auto& rank) {
    for (int i = 0; i < op.input_count(); ++i) {
      if (op.varies(i)) inputs[i] = with_example_rank(inputs[i], rank);
    }
    return inputs;
  };
  if (knows_ranks(op)) {
    int rank = 0;
    for (int i = 0; i < op.input_count(); ++i) rank = std::max(rank, op.rank(i));
    return align(rank);
  }
  Value rank = int_scalar(op, 0);
  for (int i = 0; i < op.input_count(); ++i)
    rank = maximum(rank, rank_of(inputs[i]) - (op.varies(i) ? 1 : 0));
  return align(rank);
}

Values broadcast_together(const Batching& op) {
  Values inputs = aligned_inputs(op);
  Value sizes;
  Shape shape;
  for (const Value& x : inputs) {
    sizes = sizes ? call("BroadcastArgs", {sizes, shape_of(x)}) : shape_of(x);
    shape = knows_ranks(op) ? broadcast_shapes(shape, x.shape()) : Shape::unknown();
  }
  for (Value& x : inputs) {
    if (shape.is_static() && x.shape() == shape) continue;
    x = broadcast_to(x, sizes);
    refine_shape(x, shape);
  }
  return inputs;
}

Value merged_into(const Value& batch, int axis) {
  const Value moved = with_axis_moved(batch, 0, axis);
  Values sizes = sizes_of(moved);
  sizes[axis + 1] = sizes[axis] * sizes[axis + 1];
  sizes.erase(sizes.begin() + axis);
  return reshape(moved, stack(sizes));
}

Value split_from(const Value& merged, int axis, const Value& examples, const Value& each) {
  Values sizes = sizes_of(merged);
  sizes[axis] = each;
  sizes.insert(sizes.begin() + axis, examples);
  return with_axis_moved(reshape(merged, stack(sizes)), axis, 0);
}

}  // namespace weft
