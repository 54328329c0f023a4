#pragma once

// Indexing by coordinates, as GatherNd and ScatterNd do: the last axis of `indices` holds positions
// on the first axes of a tensor, and so picks one of its slices.

#include "graph/op/inference.h"

namespace weft {

// The shape of the slices that `indices` picks from `whole`: indices[:-1] + whole[depth:].
Shape picked_shape(const Shape& whole, const Shape& indices);
// Throws unless `updates` has that shape.
void require_updates_fit(const Shape& whole, const Shape& indices, const Shape& updates);

// What becomes of coordinates out of range. If ignored, they read zeros and write nothing.
enum class BadIndices { fail, ignore };
// From the attribute "bad_indices_policy", if the op has it.
BadIndices bad_indices_policy(const OpContext& op);

// The i64 row-major position of each list of coordinates within `bounds`; -1 for an ignored one.
Prim flat_indices(Prim indices, const Dims& bounds, BadIndices bad = BadIndices::fail);

Prim gather_nd(Prim x, Prim indices, BadIndices bad = BadIndices::fail);
// `combine` is as for `scatter`.
Prim scatter_nd(Fn combine, Prim base, Prim indices, Prim updates,
                BadIndices bad = BadIndices::fail);

}  // namespace weft
