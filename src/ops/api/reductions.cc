#include "weft/ops/reductions.h"

#include "core/dtypes.h"
#include "ops/api/typed_call.h"
#include "weft/ops/complex.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/movement.h"
#include "weft/ops/sorting.h"

namespace weft {
namespace {

Value is_nonzero(const Value& x, Location where) {
  return x.dtype() == boolean ? x : not_equal(Operand(x, where), 0);
}

// What to subtract before `exp`, given the greatest term.
Value shift_for(const Value& greatest) {
  return stop_gradient(where(is_finite(greatest), greatest, 0));
}

// In f32, if `x` is narrower.
Value wide_variance(const TypedCall& typed, const Value& x, const VarianceOptions& options) {
  if (is_complex(x.dtype())) {
    return wide_variance(typed, real_part(x), options) +
           wide_variance(typed, imaginary_part(x), options);
  }
  const Value wide = typed.wide(x), centre = mean(wide, {options.axes, true});
  const Value squares = square(wide - centre);
  if (options.ddof == 0) return mean(squares, {options.axes, options.keep_dims});
  const auto size = [](const Value& of) { return call("Size", {of}, {{"out_type", i64}}); };
  const Value freedom = maximum(size(x) / maximum(size(centre), 1) - options.ddof, 0);
  return sum(squares, {options.axes, options.keep_dims}) / cast(freedom, wide.dtype());
}

Value scan(std::string_view op, const Value& x, int axis, const ScanOptions& options,
           Location where) {
  return call(op, {x, int_scalar(x, axis)},
              {{"exclusive", options.exclusive}, {"reverse", options.reverse}}, where);
}

Value by_segments(const char* name, std::string_view op, const Value& x, const Value& ids,
                  const Operand& count, Location where) {
  const TypedCall typed(name, x, where);
  return call(op, {x, typed.indices(ids), typed.count(count)});
}

}  // namespace

Value any(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Any", is_nonzero(x, where), options, where);
}

Value all(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("All", is_nonzero(x, where), options, where);
}

Value count_nonzero(const Value& x, const ReduceOptions& options, Location where) {
  return sum(cast(is_nonzero(x, where), i32, where), options, where);
}

Value logsumexp(const Value& x, const ReduceOptions& options, Location where) {
  const TypedCall typed("logsumexp", x, where);
  const Value wide = typed.wide(x), shift = shift_for(max(wide, {options.axes, true}));
  // Reducing the shift only drops its axes of size one.
  return cast(log(sum(exp(wide - shift), options)) + sum(shift, options), x.dtype());
}

Value variance(const Value& x, const VarianceOptions& options, Location where) {
  const TypedCall typed("variance", x, where);
  return cast(wide_variance(typed, x, options), real_type_of(x.dtype()));
}

Value stddev(const Value& x, const VarianceOptions& options, Location where) {
  const TypedCall typed("stddev", x, where);
  return cast(root_of_total(wide_variance(typed, x, options), 2), real_type_of(x.dtype()));
}

Value median(const Value& x, const ReduceOptions& options, Location where) {
  return quantile(x, 0.5, options, where);
}

Value quantile(const Value& x, double fraction, const ReduceOptions& options, Location where) {
  const TypedCall typed("quantile", x, where);
  typed.require(fraction >= 0 && fraction <= 1, "the fraction must be from 0 to 1, got ", fraction);
  const Dims axes = typed.axes(x, options.axes.value_or(first_axes(typed.rank(x))));
  const Value gathered = expand_dims(permuted(typed.wide(x), axes_first(axes, typed.rank(x))), 0);
  const Value sorted = sort(flatten(gathered, 0, static_cast<int>(axes.size())), 0);
  typed.require(sorted.shape()[0] != 0, "there are no elements in ", x.shape());
  const Value place = cast(size_at(sorted, 0) - 1, f64) * fraction;
  const Value below = gather(sorted, cast(floor(place), i32)),
              above = gather(sorted, cast(ceil(place), i32));
  const Value between = lerp(below, above, cast(place - floor(place), sorted.dtype()));
  const Value last = sorted[-1];
  Value result = weft::where(is_nan(last), last, weft::where(is_inf(below), below, between));
  if (options.keep_dims) {
    Values sizes = typed.sizes(x);
    for (const int64_t axis : axes) sizes[axis] = typed.integer(1);
    result = reshape(result, typed.list(sizes));
  }
  return cast(result, x.dtype());
}

Value any(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return any(x, {axes.axes, keep_dims}, where);
}

Value all(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return all(x, {axes.axes, keep_dims}, where);
}

Value count_nonzero(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return count_nonzero(x, {axes.axes, keep_dims}, where);
}

Value logsumexp(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return logsumexp(x, {axes.axes, keep_dims}, where);
}

Value median(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return median(x, {axes.axes, keep_dims}, where);
}

Value variance(const Value& x, const AxisList& axes, bool keep_dims, int ddof, Location where) {
  return variance(x, {axes.axes, keep_dims, ddof}, where);
}

Value stddev(const Value& x, const AxisList& axes, bool keep_dims, int ddof, Location where) {
  return stddev(x, {axes.axes, keep_dims, ddof}, where);
}

Value quantile(const Value& x, double fraction, const AxisList& axes, bool keep_dims,
               Location where) {
  return quantile(x, fraction, {axes.axes, keep_dims}, where);
}

Value cumsum(const Value& x, int axis, const ScanOptions& options, Location where) {
  return scan("Cumsum", x, axis, options, where);
}

Value cumprod(const Value& x, int axis, const ScanOptions& options, Location where) {
  return scan("Cumprod", x, axis, options, where);
}

Value logcumsumexp(const Value& x, int axis, const ScanOptions& options, Location where) {
  return scan("CumulativeLogsumexp", x, axis, options, where);
}

Value diff(const Value& x, int times, int axis, Location where) {
  const TypedCall typed("diff", x, where);
  typed.require(times >= 0, "times must not be negative, got ", times);
  Value lines = move_axis(x, axis, -1);
  for (int i = 0; i < times; ++i) {
    const Value later = lines[{ellipsis, Slice{1}}], earlier = lines[{ellipsis, Slice{.stop = -1}}];
    lines = x.dtype() == boolean ? later ^ earlier : later - earlier;
  }
  return move_axis(lines, -1, axis);
}

Value segment_sum(const Value& x, const Value& ids, const Operand& count, Location where) {
  return by_segments("segment_sum", "UnsortedSegmentSum", x, ids, count, where);
}

Value segment_prod(const Value& x, const Value& ids, const Operand& count, Location where) {
  return by_segments("segment_prod", "UnsortedSegmentProd", x, ids, count, where);
}

Value segment_max(const Value& x, const Value& ids, const Operand& count, Location where) {
  return by_segments("segment_max", "UnsortedSegmentMax", x, ids, count, where);
}

Value segment_min(const Value& x, const Value& ids, const Operand& count, Location where) {
  return by_segments("segment_min", "UnsortedSegmentMin", x, ids, count, where);
}

Value segment_mean(const Value& x, const Value& ids, const Operand& count, Location where) {
  const TypedCall typed("segment_mean", x, where);
  const Value totals = segment_sum(is_narrow_float(x.dtype()) ? typed.wide(x) : x, ids, count);
  Dims column(typed.rank(totals), 1);
  column[0] = -1;
  return cast(totals / reshape(cast(maximum(bincount(ids, count), 1), totals.dtype()), column),
              x.dtype());
}

Value segment_softmax(const Value& x, const Value& ids, const Operand& count, Location where) {
  const TypedCall typed("segment_softmax", x, where);
  const Value wide = typed.wide(x), rows = typed.indices(ids);
  const Value weights = exp(wide - gather(shift_for(segment_max(wide, rows, count)), rows));
  return cast(weights / gather(segment_sum(weights, rows, count), rows), x.dtype());
}

Value bincount(const Value& ids, const Operand& count, Location where) {
  const TypedCall typed("bincount", ids, where);
  return segment_sum(cast(ones_like(ids), i32), ids, count);
}

}  // namespace weft
