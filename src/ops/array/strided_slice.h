#pragma once

// The part of a tensor that a slice selects, for the ops that read it and those that write it.

#include "graph/op/inference.h"

namespace weft {

// StridedSlice's attributes, as a schema spells them.
#define WEFT_SLICE_MASKS                                                                     \
  "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; " \
  "shrink_axis_mask: int = 0"

struct Region {
  // For each axis of the whole tensor, as `slice` and `update_slice` take them.
  Dims begin;
  Dims sizes;
  Dims steps;
  // `sizes` with new axes added and shrunk ones dropped.
  Shape shape;
};

// All of a tensor.
Region whole_region(const Shape& shape);

// What an op with Slice's inputs selects.
Region block_region(const Inference& op);

// What an op with StridedSlice's mask attributes selects from a tensor of shape `whole`. Its
// inputs `first`, `first + 1` and `first + 2` are the begin, end and strides. While sizes or those
// values are unknown, only the result's `shape` has a meaning.
Region strided_region(const Inference& op, const Shape& whole, int first = 1);

// Throws unless `value` broadcasts to `target`.
void require_broadcasts_to(const Shape& value, const Shape& target);

// In the shape `region.shape`.
Prim read_region(Prim x, const Region& region);
Tensor read_region(const Tensor& x, const Region& region);

// `value` broadcasts to `region.shape`. The first makes a copy; the second changes `target`.
Prim update_region(Prim base, const Region& region, Prim value);
void write_region(const Tensor& target, const Region& region, const Tensor& value);

}  // namespace weft
