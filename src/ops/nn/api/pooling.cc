#include <algorithm>
#include <limits>

#include "ops/nn/api/sliding.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

using nn::Sliding;

template <int N>
Value pooled(const char* name, Pooling pooling, const Value& x, const PoolOptionsND<N>& options,
             Location where) {
  const Sliding sliding(name, x, options.strides.value_or(options.window), options.padding, where);
  const Dims window = sliding.per_axis(options.window);
  const bool is_max = pooling == Pooling::max, takes_widths = is_max && !sliding.is_volume();
  Attrs attrs = sliding.attrs(takes_widths);
  attrs.emplace_back("ksize", window);
  const auto pool = [&](const Value& from) {
    return call(cat(is_max ? "MaxPool" : "AvgPool", sliding.is_volume() ? "3D" : ""), {from},
                attrs);
  };
  const Value& input = sliding.input();
  if (takes_widths || !sliding.has_widths()) return sliding.result(pool(input));

  const PadWidths& widths = sliding.widths();
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    sliding.require(std::ranges::max(widths[axis]) < window[axis],
                    "the padding must be smaller than the window");
  }
  if (is_max) return pool(pad(input, widths, -std::numeric_limits<double>::infinity()));
  Values sizes(window.size(), int_scalar(x, 1));
  for (int axis = 1; axis + 1 < std::ssize(window); ++axis) sizes[axis] = size_at(input, axis);
  const Value inside = broadcast_to(Operand(1).resolve(x.graph(), x.dtype()), stack(sizes));
  return sliding.result(pool(pad(input, widths)) / pool(pad(inside, widths)));
}

Dims position_axes(const TypedCall& typed, const Value& x) {
  typed.require(x.shape().rank() >= 3, "it takes [batch, positions..., channels], got ", x.shape());
  return subrange(first_axes(x.shape().rank() - 1), 1);
}

}  // namespace

Value max_pool1d(const Value& sequences, const PoolOptionsND<1>& options, Location where) {
  return pooled("max_pool1d", Pooling::max, sequences, options, where);
}

Value max_pool(const Value& images, const PoolOptions& options, Location where) {
  return pooled("max_pool", Pooling::max, images, options, where);
}

Value max_pool3d(const Value& volumes, const PoolOptionsND<3>& options, Location where) {
  return pooled("max_pool3d", Pooling::max, volumes, options, where);
}

Value avg_pool1d(const Value& sequences, const PoolOptionsND<1>& options, Location where) {
  return pooled("avg_pool1d", Pooling::average, sequences, options, where);
}

Value avg_pool(const Value& images, const PoolOptions& options, Location where) {
  return pooled("avg_pool", Pooling::average, images, options, where);
}

Value avg_pool3d(const Value& volumes, const PoolOptionsND<3>& options, Location where) {
  return pooled("avg_pool3d", Pooling::average, volumes, options, where);
}

Value global_max_pool(const Value& x, Location where) {
  const TypedCall typed("global_max_pool", x, where);
  return max(x, {.axes = position_axes(typed, x)});
}

Value global_avg_pool(const Value& x, Location where) {
  const TypedCall typed("global_avg_pool", x, where);
  return mean(x, {.axes = position_axes(typed, x)});
}

Value upsample_nearest(const Value& x, std::int64_t factor, Location where) {
  return upsample_nearest(x, Dims(std::max(x.shape().rank() - 2, 0), factor), where);
}

Value upsample_nearest(const Value& x, const Dims& factors, Location where) {
  const TypedCall typed("upsample_nearest", x, where);
  typed.require(position_axes(typed, x).size() == factors.size(), "the factors ", factors,
                " do not fit ", x.shape());
  // Each axis of positions gets a new one after it, along which it is broadcast.
  Values single{size_at(x, 0)}, repeated = single, merged = single;
  for (int axis = 1; const int64_t factor : factors) {
    typed.require(factor > 0, "the factors must be positive, got ", factors);
    const int64_t known = multiply_sizes(x.shape()[axis], factor);
    const Value size = size_at(x, axis++);
    single.insert(single.end(), {size, int_scalar(x, 1)});
    repeated.insert(repeated.end(), {size, int_scalar(x, factor)});
    merged.push_back(known == dynamic ? size * factor : int_scalar(x, known));
  }
  for (Values* sizes : {&single, &repeated, &merged}) sizes->push_back(size_at(x, -1));
  return reshape(broadcast_to(reshape(x, stack(single)), stack(repeated)), stack(merged));
}

}  // namespace weft
