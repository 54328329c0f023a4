#include "ops/nn/layout.h"

#include <algorithm>

#include "ops/array/partial_shapes.h"

namespace weft::nn {

Layout::Layout(const OpContext& op)
    : channels_first_(op.has_attr("data_format") &&
                      op.attr<std::string>("data_format").starts_with("NC")) {}

Dims Layout::to_last(Dims dims) const {
  if (channels_first_) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  return dims;
}

Dims Layout::from_last(Dims dims) const {
  if (channels_first_) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return dims;
}

Prim Layout::per_channel(Prim vector, Prim x) const {
  return channels_first_ ? reshape(vector, joined({vector.dims(), Dims(x.rank() - 2, 1)})) : vector;
}

Prim Layout::sum_per_channel(Prim x) const {
  Dims axes = first_axes(x.rank());
  axes.erase(channels_first_ ? axes.begin() + 1 : axes.end() - 1);
  return reduce(Fn::add, x, axes);
}

Dims dims_of_rank(const Inference& op, int input, int rank) {
  op.require_rank(input, rank);
  return op.shape(input).has_rank() ? op.shape(input).dims() : Dims(rank, dynamic);
}

Dims listed_dims(const Inference& op, int input, int rank) {
  require_shape(op, input, {rank});
  const Shape sizes = partial_sizes(op, input);
  return sizes.has_rank() ? sizes.dims() : Dims(rank, dynamic);
}

void require_shape(const Inference& op, int input, const Shape& expected) {
  require(op.shape(input).compatible_with(expected), op.name(input), " must have the shape ",
          expected, ", got ", op.shape(input));
}

}  // namespace weft::nn
