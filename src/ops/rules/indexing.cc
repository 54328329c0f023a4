// vmap's rules for gathers and scatters.

#include "graph/build/builder.h"
#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

// The number of each example, in the dtype of `batch` and shaped to broadcast against it.
Value example_numbers(const Batching& op, const Value& batch) {
  const Value numbers = indices_as(range(0, op.batch().size()), batch.dtype());
  if (!batch.shape().has_rank()) return with_example_rank(numbers, rank_of(batch) - 1);
  return with_example_rank(numbers, batch.shape().rank() - 1);
}

// A batch of coordinates, each with its example's number first.
Value numbered_coordinates(const Batching& op, int input) {
  const Value coordinates = wide_indices(op.whole(input));
  const Value column = sum(coordinates, {.axes = Dims{-1}, .keep_dims = true});
  return concat({zeros_like(column) + example_numbers(op, coordinates), coordinates}, -1);
}

}  // namespace

Values batch_gather(const Batching& op) {
  const bool has_axis = op.input_count() > 2;
  const std::optional<Dims> axes = has_axis ? constant_ints(op, 2) : Dims{0};
  if (!axes || axes->size() != 1) return {};
  int64_t axis = axes->front(), batch_dims = has_axis ? op.attr<int64_t>("batch_dims") : 0;
  if (axis < 0 && op.rank(0) > 0) axis = normalize_axis(axis, op.rank(0));
  if (batch_dims < 0 && op.rank(1) >= 0) batch_dims += op.rank(1);
  if (axis < 0 || batch_dims < 0) return {};
  const auto gathered = [&](const Value& params, const Value& indices, int64_t at, int64_t dims) {
    return call("GatherV2", {params, indices, int_scalar(op, at)}, {{"batch_dims", dims}});
  };
  if (batch_dims == 0 && !op.varies(1)) return {gathered(op.in(0), op.in(1), axis + 1, 0)};
  if (batch_dims == 0 && !op.varies(0) && (axis == 0 || knows_ranks(op)))
    return {with_axis_moved(gathered(op.in(0), op.in(1), axis, 0), static_cast<int>(axis), 0)};
  return {gathered(op.whole(0), op.whole(1), axis + 1, batch_dims + 1)};
}

Values batch_lookup(const Batching& op) {
  if (op.has_attr("batch_dims") && op.attr<int64_t>("batch_dims") != 0) return {};
  return op.apply(op.ins());
}

Values batch_coordinates(const Batching& op) {
  if (has_varying_const(op)) return {};
  if (op.node().is("ScatterNd")) {
    const Value coordinates = numbered_coordinates(op, 0);
    const Value sizes = op.batch().sizes(indices_as(op.in(2), coordinates.dtype()));
    return op.apply({coordinates, op.whole(1), sizes});
  }
  if (op.input_count() > 2)
    return op.apply({op.whole(0), numbered_coordinates(op, 1), op.whole(2)});
  return op.apply({op.in(0), op.varies(0) ? numbered_coordinates(op, 1) : op.in(1)});
}

Values batch_segments(const Batching& op) {
  if (op.input_count() == 2) {
    // The ids decide the number of segments.
    if (op.varies(1) || !knows_ranks(op)) return {};
    const Value data = with_axis_moved(op.in(0), 0, 1);
    const Value totals = op.apply({data, op.in(1)})[0];
    refine_shape(totals, Dims(data.shape().rank(), dynamic));
    return {with_axis_moved(totals, 1, 0)};
  }
  if (op.varies(2)) return {};
  // Each example has segments of its own. An id that is too large must not reach the next one's.
  const Value ids = cast(op.whole(1), i64), each = cast(reshape(op.in(2), Dims{}), i64);
  const Value examples = cast(op.batch().size(), i64), count = examples * each;
  const Value own = where(ids < each, ids + example_numbers(op, ids) * each, maximum(ids, count));
  const Value totals = op.apply({op.whole(0), where(ids < 0, -1, own), count})[0];
  const Value sizes = prefixed(each, indices_as(example_sizes(totals), i64));
  return {reshape(totals, op.batch().sizes(sizes))};
}

}  // namespace weft
