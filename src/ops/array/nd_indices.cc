#include "ops/array/nd_indices.h"

#include <string>

namespace weft {
namespace {

// `x` with its first `depth` axes as one.
Prim as_rows(Prim x, int64_t depth) {
  return reshape(x, joined({{product(x.dims(), 0, depth)}, subrange(x.dims(), depth)}));
}

}  // namespace

Shape picked_shape(const Shape& whole, const Shape& indices) {
  require(indices.rank() != 0, "indices must have an axis of coordinates, got a scalar");
  if (!whole.has_rank() || !indices.has_rank() || indices[-1] == dynamic) return Shape::unknown();
  require(indices[-1] <= whole.rank(), "indices have ", indices[-1],
          " coordinates, too many for the shape ", whole);
  return joined(
      {subrange(indices.dims(), 0, indices.rank() - 1), subrange(whole.dims(), indices[-1])});
}

void require_updates_fit(const Shape& whole, const Shape& indices, const Shape& updates) {
  const Shape expected = picked_shape(whole, indices);
  require(updates.compatible_with(expected), "updates must have the shape ", expected, ", got ",
          updates);
}

BadIndices bad_indices_policy(const OpContext& op) {
  if (!op.has_attr("bad_indices_policy")) return BadIndices::fail;
  const auto& policy = op.attr<std::string>("bad_indices_policy");
  if (policy == "IGNORE") return BadIndices::ignore;
  require(policy.empty() || policy == "DEFAULT" || policy == "ERROR",
          "bad_indices_policy must be DEFAULT, ERROR or IGNORE, got ", quote(policy));
  return BadIndices::fail;
}

Prim flat_indices(Prim indices, const Dims& bounds, BadIndices bad) {
  ProgramBuilder& program = indices.builder();
  const Shape shape = subrange(indices.dims(), 0, indices.rank() - 1);
  const Dims strides = dense_strides(bounds);
  Prim flat = full(program, i64, shape, 0);
  Prim is_valid = full(program, boolean, shape, true);
  for (int axis = 0; axis < std::ssize(bounds); ++axis) {
    const Prim coordinate = dense(cast(reshape(narrow(indices, -1, axis, 1), shape), i64));
    const Prim is_inside = (coordinate >= 0) & (coordinate < bounds[axis]);
    if (bad == BadIndices::fail) {
      check(is_inside, cat("index {} is out of range for axis ", axis, " of size ", bounds[axis]),
            coordinate);
    } else {
      is_valid = is_valid & is_inside;
    }
    flat = flat + coordinate * strides[axis];
  }
  return bad == BadIndices::fail ? flat : where(is_valid, flat, -1);
}

Prim gather_nd(Prim x, Prim indices, BadIndices bad) {
  const int64_t depth = indices.shape()[-1];
  const Prim rows = as_rows(x, depth);
  const Prim flat = flat_indices(indices, subrange(x.dims(), 0, depth), bad);
  if (bad == BadIndices::fail) return gather(rows, flat);

  const Prim zeros = full(x.builder(), x.dtype(), picked_shape(x.shape(), indices.shape()), 0);
  if (x.count() == 0) return zeros;
  const Prim is_valid = reshape(flat >= 0, joined({flat.dims(), Dims(rows.rank() - 1, 1)}));
  return where(is_valid, gather(rows, maximum(flat, 0)), zeros);
}

Prim scatter_nd(Fn combine, Prim base, Prim indices, Prim updates, BadIndices bad) {
  const int64_t depth = indices.shape()[-1];
  const Prim flat = flat_indices(indices, subrange(base.dims(), 0, depth), bad);
  const Negative negative = bad == BadIndices::fail ? Negative::fails : Negative::skipped;
  return reshape(scatter(combine, as_rows(base, depth), flat, updates, negative), base.shape());
}

}  // namespace weft
