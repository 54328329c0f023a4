#include "weft/ops/rope.h"

#include <cmath>

#include "ops/api/typed_call.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

// f64 [time] or [batch, time]. In f32, the angles of a long context would lose three digits.
Value positions_for(const TypedCall& typed, const Value& x, const Value& given) {
  if (given && given.shape().rank() != 0) {
    const Shape& shape = given.shape();
    const Dims& dims = x.shape().dims();
    typed.require(shape.has_rank() && (shape.compatible_with({dims[1]}) ||
                                       shape.compatible_with({dims[0], dims[1]}) ||
                                       shape.compatible_with({1, dims[1]})),
                  "the positions for ", x.shape(),
                  " must be a scalar, [time] or [batch, time], got ", shape);
    return cast(given, f64);
  }
  const Value steps = cast(range(0, size_at(x, 1)), f64);
  return given ? steps + cast(given, f64) : steps;
}

}  // namespace

Value rope(const Value& x, const Value& positions, const RopeOptions& options, Location where) {
  const TypedCall typed("rope", x, where);
  const Shape& shape = x.shape();
  const int rank = shape.rank();
  typed.require((rank == 3 || rank == 4) && shape[-1] != dynamic,
                "it takes [batch, time, heads, channels] or [batch, time, channels] with known "
                "channels, got ",
                shape);
  const int64_t channels = shape[-1], width = options.width.value_or(channels), count = width / 2;
  typed.require(width > 0 && width % 2 == 0 && width <= channels,
                "the width must be positive, even and at most ", channels, ", got ", width);
  typed.require(options.base > 0, "the base must be positive, got ", options.base);

  // With each pair along an axis of its own, a turn is x * cos + reversed(x) * (-sin, sin).
  const bool is_interleaved = options.is_interleaved;
  const Dims pairs = is_interleaved ? Dims{count, 2} : Dims{2, count};
  std::vector<double> frequencies(width);
  for (int64_t i = 0; i < count; ++i) {
    double frequency = std::pow(options.base, -double(i) / double(count));
    if (options.rescale) frequency = options.rescale(frequency);
    frequencies[is_interleaved ? 2 * i : i] = -frequency;
    frequencies[is_interleaved ? 2 * i + 1 : count + i] = frequency;
  }
  Graph graph = x.graph();
  Value places = positions_for(typed, x, positions);
  for (int added = 1; added < rank; ++added) places = expand_dims(places, -1);
  const Value angles = places * graph.constant(Tensor::of(frequencies, pairs));

  const Values parts = width == channels ? Values{x} : split_sizes(x, {width, -1}, -1);
  const Value paired = unflatten(typed.wide(parts[0]), -1, pairs);
  const Value swapped = flip(paired, is_interleaved ? -1 : -2);
  const Value turned =
      paired * cast(cos(angles), paired.dtype()) + swapped * cast(sin(angles), paired.dtype());
  const Value y = cast(flatten(turned, -2), x.dtype());
  return width == channels ? y : concat({y, parts[1]}, -1);
}

}  // namespace weft
