#include "weft/ops/indexing.h"

#include <algorithm>

#include "ops/api/typed_call.h"
#include "weft/inspect.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

using Entry = Subscript::Entry;
using Entries = std::vector<Entry>;

bool is_given(const Position& position) { return position.literal || position.value; }

bool is_mask(const Entry& entry) {
  return entry.index && entry.index->value && entry.index->value.dtype() == boolean;
}

bool is_tensor(const Entry& entry) {
  return is_mask(entry) ||
         (entry.index && entry.index->value && entry.index->value.shape().rank() != 0);
}

bool changes_nothing(const Entry& entry) {
  const auto& slice = entry.slice;
  return entry.mark == ellipsis ||
         (slice && !is_given(slice->start) && !is_given(slice->stop) && slice->step == 1);
}

// Indices along an axis of `x`, with the negative ones counted from its end. One that is out of
// range stays as it is, for the error to quote.
Value from_front(const TypedCall& typed, const Value& indices, const Value& x, int axis) {
  const Value index = typed.indices(indices);
  if (is_unsigned(indices.dtype())) return index;
  const Value size = cast(size_at(x, axis), index.dtype());
  return where((index < 0) & (index >= -size), index + size, index);
}

// Entries without tensors, as the strided ops take them.
class Region {
 public:
  Region(const TypedCall& typed, const Entries& entries) {
    typed.require(entries.size() < 63, "there are ", entries.size(), " entries, which is too many");
    Values begin, end, steps;
    int64_t open_begin = 0, open_end = 0, ellipses = 0, new_axes = 0, single = 0, bit = 1;
    const auto scalar = [&](const Position& at) {
      return at.value ? typed.integer(at.value, i64) : typed.integer(at.literal.value_or(0), i64);
    };
    for (const Entry& entry : entries) {
      const Slice slice = entry.slice.value_or(Slice{entry.index.value_or(Position())});
      begin.push_back(scalar(slice.start));
      end.push_back(scalar(slice.stop));
      steps.push_back(scalar(slice.step));
      if (entry.slice && !is_given(slice.start)) open_begin |= bit;
      if (entry.slice && !is_given(slice.stop)) open_end |= bit;
      if (entry.mark) (entry.mark == ellipsis ? ellipses : new_axes) |= bit;
      if (entry.index) single |= bit;
      bit *= 2;
    }
    bounds_ = {typed.list(begin), typed.list(end), typed.list(steps)};
    masks_ = {{"begin_mask", open_begin},
              {"end_mask", open_end},
              {"ellipsis_mask", ellipses},
              {"new_axis_mask", new_axes},
              {"shrink_axis_mask", single}};
  }

  Value read(const Value& x) const {
    return call("StridedSlice", {x, bounds_[0], bounds_[1], bounds_[2]}, masks_);
  }

  Value write(const Value& x, const Value& part) const {
    return shaped_like(
        call("TensorStridedSliceUpdate", {x, bounds_[0], bounds_[1], bounds_[2], part}, masks_), x);
  }

 private:
  Values bounds_;
  Attrs masks_;
};

// One way to combine updates with what is there.
struct Combiner {
  const char* name;
  std::string_view op;
  // Null if they replace it.
  Value (*function)(const Operand&, const Operand&);
};

// A subscript of one tensor, in two stages: a region, and then elements that tensors pick from it.
class Selection {
 public:
  Selection(const char* name, const Value& x, const Subscript& subscript)
      : typed_(name, x, subscript.where()), x_(x) {
    Entries entries = subscript.entries();
    for (const Entry& entry : entries) {
      typed_.require(!entry.index || is_given(*entry.index), "an index is an empty Value");
      if (!entry.mark) indexed_axes_ += is_mask(entry) ? typed_.rank(entry.index->value, 1) : 1;
    }
    typed_.require(!x.shape().has_rank() || indexed_axes_ <= x.shape().rank(), "cannot index ",
                   indexed_axes_, " axes of the shape ", x.shape());
    typed_.require(std::ranges::count(entries, ellipsis, &Entry::mark) <= 1,
                   "there can be only one ellipsis");
    if (std::ranges::any_of(entries, is_tensor)) entries = take_out_indices(entries);
    if (!std::ranges::all_of(entries, changes_nothing)) region_.emplace(typed_, entries);
  }

  Value read() const {
    const Value part = region();
    if (indices_.empty()) return part;
    if (indices_.size() == 1) return gather(part, indices_[0], static_cast<int>(axes_[0]));
    const Value points = coordinates();
    const Value picked =
        call("GatherNd", {permuted(part, axes_first(axes_, typed_.rank(part))), points});
    return permuted(picked, placement(points, typed_.rank(picked)));
  }

  Value write(const Combiner& combiner, const Operand& operand) const {
    const Value updates = operand.resolve(x_.graph(), x_.dtype());
    const Value part = !indices_.empty()   ? scattered(combiner.op, updates)
                       : combiner.function ? combiner.function(region(), updates)
                                           : updates;
    if (region_) return region_->write(x_, part);
    return indices_.empty() ? Region(typed_, {ellipsis}).write(x_, part) : part;
  }

 private:
  // Leaves whole axes in their places. As in NumPy, integers count as tensors here.
  Entries take_out_indices(const Entries& entries) {
    Entries rest;
    int source_axis = 0, new_axes = 0, runs = 0;
    bool is_in_run = false;
    for (const Entry& entry : entries) {
      runs += entry.index && !is_in_run;
      is_in_run = entry.index.has_value();
      if (!entry.index) {
        rest.push_back(entry);
        if (entry.slice) ++source_axis;
        if (entry.mark == new_axis) ++new_axes;
        if (entry.mark == ellipsis) source_axis += typed_.rank(x_) - indexed_axes_;
        continue;
      }
      for (const Value& index : is_mask(entry) ? true_positions(entry.index->value, source_axis)
                                               : Values{positions(*entry.index, source_axis)}) {
        indices_.push_back(index);
        axes_.push_back(source_axis++ + new_axes);
        rest.emplace_back(Slice{});
      }
    }
    is_adjacent_ = runs == 1;
    return rest;
  }

  Value positions(const Position& index, int axis) const {
    return from_front(typed_, index.value ? index.value : typed_.integer(*index.literal), x_, axis);
  }

  Values true_positions(const Value& mask, int first_axis) const {
    const char* const rule = "a mask must have the sizes of the axes that it indexes";
    Effects checks;
    for (int axis = 0; axis < mask.shape().rank(); ++axis) {
      const Value own = size_at(mask, axis), wanted = size_at(x_, first_axis + axis);
      if (constant_number(own) && constant_number(wanted)) {
        typed_.require(constant_number(own) == constant_number(wanted), rule, ", got ",
                       mask.shape(), " for ", x_.shape());
      } else {
        checks.push_back(assert_that(equal(own, wanted), rule));
      }
    }
    const Value points = [&] {
      const auto after = x_.graph().after(checks);
      return nonzero(mask);
    }();
    return unstack(points, 1);
  }

  Value region() const { return region_ ? region_->read(x_) : x_; }

  // The indices, broadcast and stacked along a last axis.
  Value coordinates() const {
    const bool is_wide = std::ranges::count(indices_, i64, &Value::dtype) > 0;
    Values all;
    for (const Value& index : indices_) all.push_back(cast(index, is_wide ? i64 : i32));
    return stack(typed_.broadcast(all), -1);
  }

  // The ops put the indices' axes first. NumPy leaves them where the indices were, if those were
  // side by side.
  Dims placement(const Value& points, int rank) const {
    Dims order = first_axes(rank);
    const auto others = order.begin() + typed_.rank(points) - 1;
    if (is_adjacent_) std::rotate(order.begin(), others, others + axes_[0]);
    return order;
  }

  Value scattered(std::string_view op, const Value& updates) const {
    const Value part = region(), points = coordinates();
    const Dims to_front = axes_first(axes_, typed_.rank(part));
    const Value rows = permuted(part, to_front);
    Values sizes = typed_.sizes(points);
    sizes.pop_back();
    for (int axis = std::ssize(axes_); axis < typed_.rank(rows); ++axis)
      sizes.push_back(size_at(rows, axis));
    const Dims order = placement(points, std::ssize(sizes));
    Values target;
    for (const int64_t axis : order) target.push_back(sizes[axis]);
    const Value spread = permuted(broadcast_to(updates, typed_.list(target)), inverse_order(order));
    return permuted(call(op, {rows, points, spread}), inverse_order(to_front));
  }

  TypedCall typed_;
  Value x_;
  int indexed_axes_ = 0;
  // Empty if it is all of `x`.
  std::optional<Region> region_;
  Values indices_;
  // The region's axis for each of the indices.
  Dims axes_;
  bool is_adjacent_ = true;
};

Value combined(const Combiner& combiner, const Value& x, const Subscript& at,
               const Operand& updates) {
  return Selection(combiner.name, x, at).write(combiner, updates);
}

void require_same_rank(const TypedCall& typed, const Value& x, const Value& indices) {
  typed.require(typed.rank(indices) == typed.rank(x), "the indices must have the rank of ",
                x.shape(), ", got ", indices.shape());
}

// `indices` for one axis, and every position of the others.
Subscript along_axis(const TypedCall& typed, const Value& x, const Value& indices, int given) {
  require_same_rank(typed, x, indices);
  const int along = typed.axis(x, given);
  Entries entries;
  for (int axis = 0; axis < typed.rank(x); ++axis) {
    Dims shape(typed.rank(x), 1);
    shape[axis] = -1;
    entries.emplace_back(axis == along ? typed.indices(indices)
                                       : reshape(range(0, size_at(x, axis)), shape));
  }
  return Subscript(std::move(entries));
}

}  // namespace

const Value Value::operator[](const Subscript& subscript) const {
  return Selection("subscript", *this, subscript).read();
}

Value scatter(const Value& x, const Subscript& at, const Operand& updates) {
  return combined({"scatter", "TensorScatterUpdate", nullptr}, x, at, updates);
}

Value scatter_add(const Value& x, const Subscript& at, const Operand& updates) {
  return combined({"scatter_add", "TensorScatterAdd", operator+}, x, at, updates);
}

Value scatter_max(const Value& x, const Subscript& at, const Operand& updates) {
  return combined({"scatter_max", "TensorScatterMax", maximum}, x, at, updates);
}

Value scatter_min(const Value& x, const Subscript& at, const Operand& updates) {
  return combined({"scatter_min", "TensorScatterMin", minimum}, x, at, updates);
}

Value take(const Value& x, const Value& indices, int axis, Location where) {
  const TypedCall typed("take", x, where);
  return gather(x, from_front(typed, indices, x, axis), axis);
}

Value take_along_axis(const Value& x, const Value& indices, int axis, Location where) {
  const TypedCall typed("take_along_axis", x, where);
  require_same_rank(typed, x, indices);
  const Value positions = from_front(typed, indices, x, typed.axis(x, axis));
  const Values rows = typed.broadcast({move_axis(x, axis, -1), move_axis(positions, axis, -1)}, 1);
  const int last = typed.rank(x) - 1;
  return move_axis(
      call("GatherV2", {rows[0], rows[1], typed.integer(last)}, {{"batch_dims", last}}), -1, axis);
}

Value put_along_axis(const Value& x, const Value& indices, const Operand& updates, int axis,
                     Location where) {
  const TypedCall typed("put_along_axis", x, where);
  return scatter(x, along_axis(typed, x, indices, axis), updates);
}

Value add_along_axis(const Value& x, const Value& indices, const Operand& updates, int axis,
                     Location where) {
  const TypedCall typed("add_along_axis", x, where);
  return scatter_add(x, along_axis(typed, x, indices, axis), updates);
}

}  // namespace weft
