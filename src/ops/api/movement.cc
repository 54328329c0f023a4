#include "weft/ops/movement.h"

#include <algorithm>

#include "ops/api/typed_call.h"
#include "weft/inspect.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reductions.h"
#include "weft/ops/sorting.h"

namespace weft {
namespace {

// `x` with `sizes` in place of its axes from `first` to `last`.
Value with_axes_replaced(const TypedCall& typed, const Value& x, int first, int last,
                         const Values& sizes) {
  Values all = typed.sizes(x);
  all.insert(all.erase(all.begin() + first, all.begin() + last + 1), sizes.begin(), sizes.end());
  return reshape(x, typed.list(all));
}

// Which of `size` elements each of `positions` repeats.
Value source_of(const Value& positions, const Value& size, PadMode mode) {
  if (mode == PadMode::edge) return clip(positions, 0, size - 1);
  if (mode == PadMode::wrap) return mod(positions, size);
  const Value period = mode == PadMode::reflect ? maximum(2 * size - 2, 1) : 2 * size;
  const Value phase = mod(positions, period);
  return where(phase < size, phase, period - phase - (mode == PadMode::symmetric ? 1 : 0));
}

Value on_or_below(const TypedCall& typed, const Value& x, const Value& offset) {
  if (x.shape().has_rank()) typed.rank(x, 2);
  return tri(x.graph(), size_at(x, -2), size_at(x, -1), offset, boolean);
}

Value zero_like(const Value& x) { return x.graph().constant(Tensor(x.dtype(), {})); }

}  // namespace

Value ensure_shape(const Value& x, const Shape& shape, Location where) {
  return call("EnsureShape", {x}, {{"shape", shape}}, where);
}

Value element_count(const Value& x, Location where) { return call("Size", {x}, {}, where); }

Value flatten(const Value& x, int first, int last, Location where) {
  const TypedCall typed("flatten", x, where);
  if (first == 0 && last == -1) return reshape(x, {-1});
  const int from = typed.axis(x, first), to = typed.axis(x, last);
  typed.require(from <= to, "axis ", first, " comes after axis ", last, " in ", x.shape());
  Value size = size_at(x, from);
  for (int axis = from + 1; axis <= to; ++axis) size *= size_at(x, axis);
  return from == to ? x : with_axes_replaced(typed, x, from, to, {size});
}

Value unflatten(const Value& x, int axis, const Ints& sizes, Location where) {
  const TypedCall typed("unflatten", x, where);
  const int along = typed.axis(x, axis);
  Values parts = typed.elements(sizes.resolve(x.graph()));
  const auto is_rest = [](const Value& part) { return constant_number(part) == -1; };
  typed.require(std::ranges::count_if(parts, is_rest) <= 1, "only one size may be -1");
  Value total = typed.integer(1);
  for (const Value& part : parts) {
    if (!is_rest(part)) total = folded(total * part);
  }
  const Value whole = size_at(x, along);
  if (const auto rest = std::ranges::find_if(parts, is_rest); rest != parts.end()) {
    *rest = folded(whole / maximum(total, 1));
    total = folded(total * *rest);
  }
  const auto wanted = constant_number(total), own = constant_number(whole);
  typed.require(!wanted || !own || wanted == own, "the sizes do not fill axis ", axis, " of ",
                x.shape());
  return with_axes_replaced(typed, x, along, along, parts);
}

Value squeeze(const Operand& x) {
  const TypedCall typed("squeeze", x.value(), x.where());
  Dims ones;
  for (int axis = 0; axis < typed.rank(x.value()); ++axis) {
    if (x.value().shape()[axis] == 1) ones.push_back(axis);
  }
  return ones.empty() ? x.value() : call("Squeeze", {x.value()}, {{"squeeze_dims", ones}});
}

Values broadcast_arrays(const Values& all, Location where) {
  return TypedCall("broadcast_arrays", all, where).broadcast(all);
}

Value transpose(const Operand& x) {
  const TypedCall typed("transpose", x.value(), x.where());
  const Dims order = first_axes(typed.rank(x.value()));
  return permuted(x.value(), {order.rbegin(), order.rend()});
}

Value swap_axes(const Value& x, int first, int second, Location where) {
  const TypedCall typed("swap_axes", x, where);
  Dims order = first_axes(typed.rank(x));
  std::swap(order[typed.axis(x, first)], order[typed.axis(x, second)]);
  return permuted(x, order);
}

Value move_axis(const Value& x, int from, int to, Location where) {
  const TypedCall typed("move_axis", x, where);
  if (from == to && !x.shape().has_rank()) return x;
  const int source = typed.axis(x, from), target = typed.axis(x, to);
  Dims order = first_axes(typed.rank(x));
  order.erase(order.begin() + source);
  order.insert(order.begin() + target, source);
  return permuted(x, order);
}

Value flip(const Value& x, const AxisList& axes, Location where) {
  const TypedCall typed("flip", x, where);
  return call("ReverseV2", {x, Ints(axes.axes).resolve(x.graph())});
}

Value roll(const Value& x, const Operand& shift, int axis, Location where) {
  const TypedCall typed("roll", x, where);
  return call("Roll", {x, typed.integer(shift, i64), typed.integer(axis)});
}

Value rot90(const Value& x, int turns, const AxisList& axes, Location where) {
  const TypedCall typed("rot90", x, where);
  typed.require(axes.axes.size() == 2, "it takes two axes, got ", axes.axes);
  const Dims plane = typed.axes(x, axes.axes);
  const int first = static_cast<int>(plane[0]), second = static_cast<int>(plane[1]);
  if (turns % 4 == 0) return x;
  if (turns % 2 == 0) return flip(x, {first, second});
  return swap_axes(flip(x, (turns & 3) == 1 ? second : first), first, second);
}

Value repeat(const Value& x, const Operand& counts, int axis, Location where) {
  const TypedCall typed("repeat", x, where);
  const int along = typed.axis(x, axis);
  if (counts.value() && counts.value().shape().rank() == 1) {
    const Value each = typed.indices(counts.value());
    const Effect check =
        assert_that(all(each >= 0) & equal(size_at(each, 0), size_at(x, along)),
                    "repeat needs a count for each slice, and none may be negative");
    const auto after = x.graph().after({check});
    return gather(x, searchsorted(cumsum(each, 0), range(0, sum(each)), SearchSide::right), along);
  }
  const Value slices = expand_dims(x, along + 1);
  Values sizes = typed.sizes(slices);
  sizes[along + 1] = typed.count(counts);
  return flatten(broadcast_to(slices, typed.list(sizes)), along, along + 1);
}

Values unstack(const Value& x, int axis, Location where) {
  const TypedCall typed("unstack", x, where);
  const int64_t count = x.shape()[typed.axis(x, axis)];
  typed.require(count != dynamic, "the size of axis ", axis, " of ", x.shape(), " must be known");
  return apply("Unpack", {x}, {{"num", count}, {"axis", axis}});
}

Values split_sizes(const Value& x, const Ints& sizes, int axis, Location where) {
  const TypedCall typed("split_sizes", x, where);
  const Values parts = typed.elements(sizes.resolve(x.graph()));
  return apply("SplitV", {x, typed.list(parts), typed.integer(axis)},
               {{"num_split", std::ssize(parts)}});
}

Value pad(const Value& x, const PadWidths& widths, const Operand& fill, Location where) {
  const TypedCall typed("pad", x, where);
  return call("PadV2", {x, paddings_of(x, widths), fill.resolve(x.graph(), x.dtype())});
}

Value pad(const Value& x, const PadWidths& widths, PadMode mode, Location where) {
  const TypedCall typed("pad", x, where);
  typed.require(typed.rank(x) == std::ssize(widths), "it needs widths for each axis of ", x.shape(),
                ", got ", widths.size());
  bool mirrors_once = mode == PadMode::reflect || mode == PadMode::symmetric;
  Dims padded;
  for (int axis = 0; axis < std::ssize(widths); ++axis) {
    const auto [before, after] = widths[axis];
    typed.require(before >= 0 && after >= 0, "widths must not be negative, got ", before, " and ",
                  after);
    if (before == 0 && after == 0) continue;
    typed.require(x.shape()[axis] != 0, "axis ", axis, " has no elements to pad with");
    padded.push_back(axis);
    mirrors_once &= std::max(before, after) < x.shape()[axis];
  }
  // That op copies runs of elements, where a gather looks up each one.
  if (mirrors_once) {
    return call("MirrorPad", {x, paddings_of(x, widths)},
                {{"mode", mode == PadMode::reflect ? "REFLECT" : "SYMMETRIC"}});
  }
  Value result = x;
  for (const int axis : padded) {
    const Value size = size_at(x, axis);
    result = gather(result, source_of(range(-widths[axis][0], size + widths[axis][1]), size, mode),
                    axis);
  }
  return result;
}

Value tril(const Value& x, const Operand& offset, Location where) {
  const TypedCall typed("tril", x, where);
  return weft::where(on_or_below(typed, x, typed.integer(offset)), x, zero_like(x));
}

Value triu(const Value& x, const Operand& offset, Location where) {
  const TypedCall typed("triu", x, where);
  return weft::where(on_or_below(typed, x, typed.integer(offset) - 1), zero_like(x), x);
}

Value diagonal(const Value& x, int offset, Location where) {
  const TypedCall typed("diagonal", x, where);
  return call("MatrixDiagPartV3", {x, typed.integer(offset), zero_like(x)});
}

Value diag_embed(const Value& x, int offset, Location where) {
  const TypedCall typed("diag_embed", x, where);
  const Value as_needed = typed.integer(-1);
  return call("MatrixDiagV3", {x, typed.integer(offset), as_needed, as_needed, zero_like(x)});
}

Value diag(const Value& x, int offset, Location where) {
  const TypedCall typed("diag", x, where);
  typed.require(typed.rank(x, 1) <= 2, "it takes a vector or a matrix, got ", x.shape());
  return typed.rank(x) == 1 ? diag_embed(x, offset) : diagonal(x, offset);
}

}  // namespace weft
