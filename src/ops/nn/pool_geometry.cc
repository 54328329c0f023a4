#include "ops/nn/pool_geometry.h"

#include <algorithm>
#include <limits>

#include "ops/nn/sliding_window.h"

namespace weft::nn {
namespace {

// Padding takes no part in pooling, so what every window has of it can go. No window is then more
// than twice the input's size.
void trim_padding(const Shape& input, const Shape& output, Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    int64_t &size = window.size[axis], &before = window.pad_before[axis],
            &after = window.pad_after[axis];
    require(before < size && after < size, "the padding must be smaller than the window");
    if (input[axis + 1] <= 0 || output[axis + 1] <= 0) continue;
    const int64_t last_start = (output[axis + 1] - 1) * window.strides[axis];
    const int64_t spare_before = std::max<int64_t>(before - last_start, 0);
    const int64_t spare_after = std::clamp<int64_t>(size - before - input[axis + 1], 0, after);
    size -= spare_before + spare_after;
    before -= spare_before;
    after -= spare_after;
  }
}

}  // namespace

PoolGeometry::PoolGeometry(const Inference& op, const Dims& input) : layout_(op), input_(input) {
  const int rank = input_.rank();
  const auto list = [&](const char* name, int input_index) {
    if (op.has_attr(name)) return per_axis_list(op, name, op.attr<Dims>(name), rank);
    op.require_rank(input_index, 1);
    return per_axis_list(op, name, op.ints(input_index), rank);
  };
  const Dims size = list("ksize", op.input_count() - 2);
  const Dims strides = list("strides", op.input_count() - 1);
  Dims dims = layout_.to_last(input);

  is_across_channels_ = size.back() > 1;
  if (is_across_channels_) {
    const int64_t group = size.back();
    require(size == strides && product(size) == group,
            "a window across channels must span no other axis, and equal its stride");
    require(dims.back() == dynamic || dims.back() % group == 0, "a window of ", group,
            " does not divide ", dims.back(), " channels");
    window_ = {{group}, {group}, {1}, {0}, {0}};
    if (dims.back() != dynamic) dims.back() /= group;
    output_ = layout_.from_last(dims);
    return;
  }
  window_ = padded(op, dims,
                   {.size = spatial_entries("ksize", size),
                    .strides = spatial_entries("strides", strides),
                    .dilations = Dims(rank - 2, 1)});
  const Shape output = window_.output_shape(dims, dims.back());
  trim_padding(dims, output, window_);
  output_ = layout_.from_last(output.dims());
}

Prim PoolGeometry::enter(Prim x) const {
  x = layout_.to_last(x);
  if (!is_across_channels_) return x;
  return reshape(x, {product(x.dims(), 0, x.rank() - 1), x.shape()[-1], 1});
}

Prim PoolGeometry::leave(Prim x, const Shape& shape) const {
  return layout_.from_last(reshape(x, layout_.to_last(shape.dims())));
}

Prim PoolGeometry::pool(Pooling pooling, Prim x) const {
  return leave(weft::pool(pooling, enter(x), window_), output_);
}

Prim PoolGeometry::pool_grad(Pooling pooling, Prim x, Prim dy) const {
  return leave(weft::pool_grad(pooling, enter(x), enter(dy), window_), input_);
}

Prim PoolGeometry::argmax(Prim x) const {
  constexpr int64_t nowhere = std::numeric_limits<int64_t>::max();
  const Prim flat_positions = reshape(iota(x.builder(), i64, {x.count()}), x.shape());
  const Prim positions = windows(enter(flat_positions), window_, nowhere);
  const Prim elements = windows(enter(x), window_, 0);

  const int spatial = window_.rank();
  Prim greatest = weft::pool(Pooling::max, enter(x), window_);
  for (int axis = 0; axis < spatial; ++axis) greatest = expand_dims(greatest, spatial + 1);
  const Prim wins = equal(elements, greatest) | not_equal(elements, elements);
  const Dims window_axes = subrange(first_axes(2 * spatial + 1), spatial + 1);
  return leave(reduce(Fn::min, where(wins, positions, nowhere), window_axes), output_);
}

}  // namespace weft::nn
