#include "weft/ops/sorting.h"

#include <cmath>

#include "ops/api/typed_call.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/indexing.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

TopK greatest_of_rows(const Value& rows, const Value& k) {
  const Values top = apply("TopKV2", {rows.dtype() == boolean ? cast(rows, u8) : rows, k});
  return {cast(top[0], rows.dtype()), top[1]};
}

TopK with_axis_at(const TopK& rows, int axis) {
  return {move_axis(rows.values, -1, axis), move_axis(rows.indices, -1, axis)};
}

TopK sorted(const char* name, const Value& x, int axis, const SortOptions& options,
            Location where) {
  const TypedCall typed(name, x, where);
  const Value rows = move_axis(x, axis, -1), size = size_at(rows, -1);
  if (options.descending) return with_axis_at(greatest_of_rows(rows, size), axis);
  // Reversing both before and after keeps equal elements in their order.
  const TopK backwards = greatest_of_rows(flip(rows, -1), size);
  return with_axis_at({flip(backwards.values, -1), size - 1 - flip(backwards.indices, -1)}, axis);
}

}  // namespace

Value sort(const Value& x, int axis, const SortOptions& options, Location where) {
  return sorted("sort", x, axis, options, where).values;
}

Value argsort(const Value& x, int axis, const SortOptions& options, Location where) {
  return sorted("argsort", x, axis, options, where).indices;
}

TopK top_k(const Value& x, const Operand& k, const TopKOptions& options, Location where) {
  const TypedCall typed("top_k", x, where);
  const Value rows = move_axis(x, options.axis, -1), count = typed.count(k);
  if (options.largest) return with_axis_at(greatest_of_rows(rows, count), options.axis);
  const Value reversed = is_float(x.dtype()) ? weft::where(is_nan(rows), -INFINITY, -rows) : ~rows;
  const Value indices = greatest_of_rows(reversed, count).indices;
  return with_axis_at({take_along_axis(rows, indices, -1), indices}, options.axis);
}

Value searchsorted(const Value& sorted, const Operand& values, SearchSide side, Location where) {
  const TypedCall typed("searchsorted", sorted, where);
  typed.require(typed.rank(sorted) == 1, "it searches a vector, got ", sorted.shape());
  const Value sought = values.resolve(sorted.graph(), sorted.dtype());
  const Value places = call(side == SearchSide::left ? "LowerBound" : "UpperBound",
                            {expand_dims(sorted, 0), reshape(sought, {1, -1})});
  return reshape(places, shape_of(sought));
}

UniqueElements unique(const Value& x, Location where) {
  const TypedCall typed("unique", x, where);
  const Values found = apply("UniqueWithCounts", {flatten(x)});
  const auto [values, order] = sorted("unique", found[0], 0, {}, where);
  return {values, reshape(gather(argsort(order), found[1]), shape_of(x)), gather(found[2], order)};
}

}  // namespace weft
