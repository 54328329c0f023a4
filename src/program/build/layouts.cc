#include "program/build/layouts.h"

#include <algorithm>

namespace weft {
namespace {

const View& view_of(Prim x) { return x.builder().view(x); }

// Zero for an axis along which the view does not move.
int64_t distance_along(const View& view, std::size_t axis) {
  return view.dims[axis] > 1 ? std::abs(view.strides[axis]) : 0;
}

int64_t distinct_elements(const View& view) {
  int64_t count = 1;
  for (std::size_t axis = 0; axis < view.dims.size(); ++axis)
    count *= distance_along(view, axis) > 0 ? view.dims[axis] : 1;
  return count;
}

// The axes along which neighbours are closer than along the last one, the closest last.
Dims inner_axes(const View& view) {
  Dims inner;
  int64_t last = 0;
  for (std::size_t axis = view.dims.size(); axis-- > 0;) {
    const int64_t distance = distance_along(view, axis);
    if (last == 0) last = distance;
    if (distance > 0 && distance < last) inner.push_back(int64_t(axis));
  }
  std::ranges::sort(inner, std::greater(),
                    [&](int64_t axis) { return std::pair(distance_along(view, axis), -axis); });
  return inner;
}

Dims with_axes_last(int rank, const Dims& axes) {
  Dims order = first_axes(rank);
  std::erase_if(order, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  return joined({order, axes});
}

// The fewest dims of which both `a` and `b` merge some. Empty if there are none.
Dims common_parts(const Dims& a, const Dims& b) {
  Dims counts = joined({dense_strides(a), dense_strides(b), {product(a)}});
  std::ranges::sort(counts, std::greater());
  Dims parts;
  for (std::size_t i = 1; i < counts.size(); ++i) {
    if (counts[i - 1] % counts[i] != 0) return {};
    if (counts[i - 1] > counts[i]) parts.push_back(counts[i - 1] / counts[i]);
  }
  return parts;
}

Prim viewed_as(Prim x, const Dims& dims) {
  std::optional<View> view = reshaped(view_of(x), dims);
  return view ? x.builder().add_view(std::move(*view), x.dtype()) : Prim();
}

// `x` on axes that merge into `dims`. Otherwise empty.
Prim split_for(Prim x, const Dims& dims) {
  const Dims parts = common_parts(collapsed(view_of(x)).dims, dims);
  return parts.empty() ? Prim() : viewed_as(x, parts);
}

// The axis of `whole` of which that of `parts` is a part.
int64_t merged_axis(const Dims& whole, const Dims& parts, int64_t part) {
  int64_t axis = 0;
  while (product(whole, axis + 1) > product(parts, part + 1)) ++axis;
  return axis;
}

}  // namespace

AxisOrder::AxisOrder(std::span<const Prim> operands) {
  int64_t largest = 0;
  for (const Prim operand : operands) {
    if (!operand.builder().holds_image(operand)) continue;
    const View& view = view_of(operand);
    const Dims inner = inner_axes(view);
    if (inner.empty() || distinct_elements(view) <= largest) continue;
    largest = distinct_elements(view);
    order_ = with_axes_last(operand.rank(), inner);
  }
}

Dims AxisOrder::enter(const Dims& entries) const {
  if (is_row_major() || entries.empty()) return entries;
  Dims ordered;
  for (const int64_t axis : order_) ordered.push_back(entries.at(axis));
  return ordered;
}

int AxisOrder::enter(int axis) const {
  return is_row_major() ? axis : int(std::ranges::find(order_, axis) - order_.begin());
}

Prim AxisOrder::leave(Prim x) const {
  if (is_row_major()) return x;
  Dims inverse;
  for (int axis = 0; axis < x.rank(); ++axis) inverse.push_back(enter(axis));
  return transpose(x, inverse);
}

Prim reshaped_copy(Prim x, const Shape& shape) {
  ProgramBuilder& program = x.builder();
  const Prim parts = AxisOrder(x).is_row_major() ? Prim() : split_for(x, shape.dims());
  const Dims inner = parts ? inner_axes(view_of(parts)) : Dims();
  if (inner.empty()) return reshape(program.copy(x), shape);

  const int64_t channels = merged_axis(shape.dims(), parts.dims(), inner.back());
  const Dims merged = split_axes(shape.dims(), {channels}, parts.dims());
  const bool is_last = product(shape.dims(), channels + 1) == 1;
  const bool are_last_already =
      is_last && std::ranges::min(inner) >= merged[0] && product(shape.dims(), 1, channels) > 1;
  if (channels == 0 || (is_last && !are_last_already))
    return program.with_image_behind(reshape(program.copy(x), shape), x);
  // The channels still have an axis of their own, as in a shuffle of them.
  const Dims order = with_axes_last(parts.rank(), merged);
  Dims dims = shape.dims();
  std::rotate(dims.begin() + channels, dims.begin() + channels + 1, dims.end());
  return move_axis(reshape(program.copy(transpose(parts, order)), dims), -1, int(channels));
}

Prim unmerged(Prim x) {
  const Prim image = x.builder().image_behind(x);
  return image ? split_for(image, x.dims()) : Prim();
}

Prims unmerged(const Prims& operands, const Shape& shape) {
  ProgramBuilder& program = operands[0].builder();
  const auto image_of = [&](Prim x) {
    const Prim image = program.image_behind(x);
    return image && x.count() == shape.count() ? image : Prim();
  };
  const auto found = std::ranges::find_if(operands, [&](Prim x) { return bool(image_of(x)); });
  const Prim leader = found == operands.end() ? Prim() : unmerged(*found);
  if (!leader) return {};
  Prims split;
  for (const Prim operand : operands) {
    const Prim image = image_of(operand);
    if (!image && distinct_elements(view_of(operand)) == shape.count()) return {};
    split.push_back(viewed_as(image ? image : broadcast_to(operand, shape), leader.dims()));
    if (!split.back()) return {};
  }
  return split;
}

Dims split_axes(const Dims& whole, const Dims& axes, const Dims& parts) {
  Dims found;
  for (int64_t part = 0; part < std::ssize(parts); ++part) {
    if (std::ranges::count(axes, merged_axis(whole, parts, part)) > 0) found.push_back(part);
  }
  return found;
}

}  // namespace weft
