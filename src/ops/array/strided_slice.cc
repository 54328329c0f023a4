#include "ops/array/strided_slice.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "ops/array/partial_shapes.h"
#include "ops/array/shape_arithmetic.h"

namespace weft {
namespace {

// One entry of a slice's specification: what stands between two commas in x[1:, ..., 3].
struct Entry {
  enum class Kind { range, index, new_axis, ellipsis };

  Kind kind = Kind::range;
  // Empty where the range runs to the edge.
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t step = 1;
  bool is_known = true;
};

// The masks have a bit for each entry.
constexpr int64_t max_entries = 63;

// Those of a vector's `count` elements that are constants, even if others are not.
std::vector<std::optional<int64_t>> known_elements(const Inference& op, int input, int64_t count) {
  if (op.knows(input)) {
    const Dims all = op.ints(input);
    return {all.begin(), all.end()};
  }
  std::vector<std::optional<int64_t>> elements(count);
  const Node& source = *op.node().inputs[input].node;
  if (!source.is("Pack") || source.defect || std::ssize(source.inputs) != count) return elements;
  for (int64_t i = 0; i < count; ++i) {
    const Tensor* value = constant_value(source.inputs[i]);
    if (value && value->count() == 1) elements[i] = to_ints(*value)[0];
  }
  return elements;
}

// Empty while the number of entries is unknown.
std::optional<std::vector<Entry>> read_entries(const Inference& op, int first) {
  int64_t count = dynamic;
  for (int input = first; input < first + 3; ++input) {
    op.require_rank(input, 1);
    const int64_t length = op.rank(input) == 1 ? op.shape(input)[0] : dynamic;
    require(sizes_match(count, length), "begin, end and strides must have the same length");
    count = merge_sizes(count, length);
  }
  if (count == dynamic) return std::nullopt;
  require(count <= max_entries, "a slice can have ", max_entries, " entries, got ", count);

  const auto begin = known_elements(op, first, count);
  const auto end = known_elements(op, first + 1, count);
  const auto steps = known_elements(op, first + 2, count);
  std::vector<Entry> entries(count);
  for (int i = 0; i < count; ++i) {
    const auto has = [&](const char* mask) { return (op.attr<int64_t>(mask) >> i & 1) != 0; };
    Entry& entry = entries[i];
    entry.kind = has("ellipsis_mask")      ? Entry::Kind::ellipsis
                 : has("new_axis_mask")    ? Entry::Kind::new_axis
                 : has("shrink_axis_mask") ? Entry::Kind::index
                                           : Entry::Kind::range;
    if (entry.kind == Entry::Kind::index || !has("begin_mask")) entry.begin = begin[i].value_or(0);
    if (entry.kind == Entry::Kind::range && !has("end_mask")) entry.end = end[i].value_or(0);
    entry.step = steps[i].value_or(1);
    entry.is_known = (!entry.begin || begin[i]) && (!entry.end || end[i]) && steps[i];
  }
  return entries;
}

// Puts whole ranges in place of the ellipsis, which is implied at the end if there is none.
void expand_ellipsis(std::vector<Entry>& entries, const Shape& whole) {
  const auto count = [&](Entry::Kind kind) {
    return std::ranges::count(entries, kind, &Entry::kind);
  };
  require(count(Entry::Kind::ellipsis) <= 1, "a slice can have only one ellipsis");
  const int64_t indexed = count(Entry::Kind::range) + count(Entry::Kind::index);
  require(indexed <= whole.rank(), "cannot slice ", indexed, " axes of the shape ", whole);
  auto position = std::ranges::find(entries, Entry::Kind::ellipsis, &Entry::kind);
  if (position != entries.end()) position = entries.erase(position);
  entries.insert(position, whole.rank() - indexed, Entry{});
}

void select_index(Region& region, int axis, const Entry& entry) {
  const int64_t size = region.sizes[axis];
  require(entry.step > 0, "a single index needs a positive stride, got ", entry.step);
  region.sizes[axis] = 1;
  if (!entry.is_known || size == dynamic) return;
  const int64_t index = *entry.begin;
  require(index >= -size && index < size, "index ", index, " is out of range for axis ", axis,
          " of size ", size);
  region.begin[axis] = index < 0 ? index + size : index;
}

void select_range(Region& region, int axis, const Entry& entry) {
  const int64_t size = region.sizes[axis];
  require(entry.step != 0, "the stride of axis ", axis, " must not be zero");
  if (!entry.is_known || size == dynamic) {
    region.sizes[axis] = dynamic;
    return;
  }
  const bool forwards = entry.step > 0;
  const int64_t low = forwards ? 0 : -1;
  const int64_t high = low + size;
  const auto clamped = [&](int64_t i) { return std::clamp(i < 0 ? i + size : i, low, high); };
  const int64_t begin = entry.begin ? clamped(*entry.begin) : forwards ? low : high;
  const int64_t end = entry.end ? clamped(*entry.end) : forwards ? high : low;
  const bool is_empty = forwards ? end <= begin : end >= begin;
  const int64_t count = is_empty ? 0 : (end - begin + (forwards ? -1 : 1)) / entry.step + 1;
  region.begin[axis] = is_empty ? 0 : begin;
  region.sizes[axis] = count;
  // A step that is never taken may be large enough to overflow an offset.
  region.steps[axis] = count > 1 ? entry.step : 1;
}

// Where the elements at each index of a region's shape are in a tensor.
struct Placement {
  const Tensor& tensor;
  int64_t offset = 0;
  Dims strides;
};

Placement place_region(const Tensor& whole, const Region& region) {
  const Dims dense = dense_strides(whole.shape().dims());
  Placement placement{whole, 0, Dims(region.shape.rank())};
  int next = 0;
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    placement.offset += region.begin[axis] * dense[axis];
    // The two lists of sizes differ only in their ones.
    if (region.sizes[axis] == 1) continue;
    while (region.shape[next] == 1) ++next;
    placement.strides[next++] = region.steps[axis] * dense[axis];
  }
  return placement;
}

Placement place_broadcast(const Tensor& value, const Shape& shape) {
  const Dims dense = dense_strides(value.shape().dims());
  Placement placement{value, 0, Dims(shape.rank())};
  for (int back = 1; back <= std::min(shape.rank(), value.shape().rank()); ++back) {
    if (value.shape()[-back] != 1) placement.strides.end()[-back] = dense.end()[-back];
  }
  return placement;
}

void copy_strided(Placement from, Placement to, const Shape& shape) {
  if (shape.count() == 0) return;
  const Dims& sizes = shape.dims();
  // The axes after `outer` are contiguous on both sides, and make one run.
  int outer = shape.rank() - 1;
  int64_t run = 1;
  while (outer >= 0 &&
         (sizes[outer] == 1 || (from.strides[outer] == run && to.strides[outer] == run))) {
    run *= sizes[outer--];
  }
  const bool moves_bytes = is_bytes(to.tensor.dtype());
  const std::size_t width = size_of(to.tensor.dtype());
  const std::byte* source = from.tensor.bytes().data();
  std::byte* target = to.tensor.bytes().data();
  Dims index(outer + 1);
  for (int64_t left = shape.count(); left > 0; left -= run) {
    if (moves_bytes) {
      std::memmove(target + to.offset * width, source + from.offset * width, run * width);
    } else {
      copy_elements(from.tensor, from.offset, to.tensor, to.offset, run);
    }
    for (int axis = outer; axis >= 0; --axis) {
      const int64_t move = index[axis] + 1 < sizes[axis] ? 1 : -index[axis];
      index[axis] += move;
      from.offset += move * from.strides[axis];
      to.offset += move * to.strides[axis];
      if (move == 1) break;
    }
  }
}

bool is_start_of(const Shape& whole, const Region& region) {
  bool has_rows = false;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (region.begin[axis] != 0 || region.steps[axis] != 1 ||
        (has_rows && region.sizes[axis] != whole[axis]))
      return false;
    has_rows |= region.sizes[axis] > 1;
  }
  return true;
}

}  // namespace

Region whole_region(const Shape& shape) {
  const std::size_t rank = shape.dims().size();
  return {Dims(rank, 0), shape.dims(), Dims(rank, 1), shape};
}

Region block_region(const Inference& op) {
  const int64_t rank = merge_sizes(op.rank(0), merge_sizes(length_of(op, 1), length_of(op, 2)));
  require(sizes_match(length_of(op, 1), rank) && sizes_match(length_of(op, 2), rank),
          "begin and size must have an entry for each of ", rank, " axes");
  Region region = whole_region(op.shape(0).has_rank() ? op.shape(0) : with_rank(rank));
  if (!op.knows(2)) {
    region.shape = length_of(op, 2) == dynamic ? with_rank(rank) : partial_sizes(op, 2);
    return region;
  }
  if (op.knows(1)) region.begin = op.ints(1);
  const Dims wanted = op.ints(2);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t begin = region.begin[axis];
    const int64_t whole = region.sizes[axis];
    const int64_t size = wanted[axis];
    require(
        begin >= 0 && size >= -1 && (whole == dynamic || (begin <= whole && size <= whole - begin)),
        "a slice of size ", size, " from ", begin, " does not fit axis ", axis, " of ",
        op.shape(0));
    const int64_t rest = op.knows(1) && whole != dynamic ? whole - begin : dynamic;
    region.sizes[axis] = size == -1 ? rest : size;
  }
  region.shape = region.sizes;
  return region;
}

Region strided_region(const Inference& op, const Shape& whole, int first) {
  std::optional<std::vector<Entry>> entries = read_entries(op, first);
  if (!entries || !whole.has_rank()) return whole_region(Shape::unknown());
  expand_ellipsis(*entries, whole);

  Region region = whole_region(whole);
  Dims shape;
  int axis = 0;
  for (const Entry& entry : *entries) {
    if (entry.kind == Entry::Kind::new_axis) {
      shape.push_back(1);
    } else if (entry.kind == Entry::Kind::index) {
      select_index(region, axis++, entry);
    } else {
      select_range(region, axis, entry);
      shape.push_back(region.sizes[axis++]);
    }
  }
  region.shape = shape;
  return region;
}

void require_broadcasts_to(const Shape& value, const Shape& target) {
  if (!value.has_rank() || !target.has_rank()) return;
  bool fits = value.rank() <= target.rank();
  for (int back = 1; fits && back <= value.rank(); ++back) {
    fits = value[-back] == 1 || sizes_match(value[-back], target[-back]);
  }
  require(fits, "cannot broadcast the shape ", value, " to ", target);
}

Prim read_region(Prim x, const Region& region) {
  return reshape(slice(x, region.begin, region.sizes, region.steps), region.shape);
}

Tensor read_region(const Tensor& x, const Region& region) {
  // As the filled part of a cache is. A much smaller part would keep too much memory alive.
  if (const int64_t count = region.shape.count();
      is_plain(x.dtype()) && count > 0 && count >= x.count() / 8 && is_start_of(x.shape(), region))
    return x.reshaped({x.count()}).rows(0, count).reshaped(region.shape);
  Tensor result = uninitialized(x.dtype(), region.shape);
  copy_strided(place_region(x, region), place_broadcast(result, region.shape), region.shape);
  return result;
}

Prim update_region(Prim base, const Region& region, Prim value) {
  const Prim update = reshape(broadcast_to(value, region.shape), region.sizes);
  return update_slice(base, update, region.begin, region.steps);
}

void write_region(const Tensor& target, const Region& region, const Tensor& value) {
  require(value.dtype() == target.dtype(), "cannot write ", value.dtype(), " to ", target.dtype());
  require_broadcasts_to(value.shape(), region.shape);
  copy_strided(place_broadcast(value, region.shape), place_region(target, region), region.shape);
}

}  // namespace weft
