#include "import/onnx/arrays.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/build/builder.h"

namespace weft::onnx {
namespace {

Value cut(const Value& x, int64_t given_axis, const Sizes& bounds, bool is_index) {
  // An axis from the end needs no rank.
  const bool is_from_end = given_axis < 0 && given_axis >= -max_rank && !x.shape().has_rank();
  const int axis = is_from_end ? 1 : axis_of(x, given_axis);
  const int64_t count = is_from_end ? 1 - given_axis : axis + 1, bit = int64_t{1} << axis;
  Values inputs{x};
  for (const Size& bound : bounds) {
    Sizes entries(count, 1);
    entries[axis] = bound;
    inputs.push_back(packed(x.graph(), entries));
  }
  const int64_t others = (int64_t{1} << count) - 1 - bit;
  return call("StridedSlice", inputs,
              {{"begin_mask", others},
               {"end_mask", others},
               {"ellipsis_mask", is_from_end ? 1 : 0},
               {"shrink_axis_mask", is_index ? bit : 0}});
}

}  // namespace

Value constant(Graph graph, const Tensor& value) {
  return graph.apply("Const", {}, {{"value", value}, {"dtype", value.dtype()}})[0];
}

Value like(const Value& x, double value) {
  if (x.dtype() == DType::string) return constant(x.graph(), Tensor::scalar(std::string()));
  return constant(x.graph(), Tensor::scalar(value).cast(x.dtype()));
}

Value lowest_like(const Value& x) {
  if (is_float(x.dtype())) return like(x, -infinity);
  const bool is_signed = is_integer(x.dtype()) && !is_unsigned(x.dtype());
  return like(x, is_signed ? -std::ldexp(1, 8 * static_cast<int>(size_of(x.dtype())) - 1) : 0);
}

Value filled(const Sizes& shape, const Value& scalar) {
  return call("Fill", {packed(scalar.graph(), shape), scalar});
}

Value iota(Graph graph, const Size& count) {
  return call("Range", {Size(0).in(graph), count.in(graph), Size(1).in(graph)});
}

Value shape_vector(const Value& x) { return call("Shape", {x}, {{"out_type", i64}}); }

Value as(const Value& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

Value widened(const Value& x) { return is_narrow_float(x.dtype()) ? cast(x, f32) : x; }

Value clamped(const Value& x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}

Value from_start(const Value& index, const Size& size) {
  const Value wide = as(index, i64);
  return where(wide < 0, wide + size.in(index.graph()), wide);
}

Value reduced(const char* op, const Value& x, const Dims& axes, bool keep_dims) {
  return call(op, {x, packed(x.graph(), sizes_from(axes))}, {{"keep_dims", keep_dims}});
}

Dims axis_range(int first, int last) {
  Dims axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Value held_to(const Value& x, const Shape& shape) {
  if (common_shape(shape, x.shape()) == shape) return x;
  return call("EnsureShape", {x}, {{"shape", shape}});
}

Value scalar_of(const Value& x) { return reshaped(x, {}); }

Value reshaped(const Value& x, const Sizes& shape) {
  const auto known = known_sizes(shape);
  if (known && x.shape().is_static() && *known == x.shape().dims()) return x;
  return reshape(x, packed(x.graph(), shape));
}

Value merged(const Value& x, int first, int last) {
  return reshaped(x, chain({dims(x, 0, first), {product_of(dims(x, first, last))}, dims(x, last)}));
}

Value unmerged(const Value& x, int64_t axis, const Sizes& parts) {
  const int index = axis_of(x, axis);
  return reshaped(x, chain({dims(x, 0, index), parts, dims(x, index + 1)}));
}

Value with_trailing(const Value& x, int count) {
  Value result = x;
  for (int i = 0; i < count; ++i) result = expand_dims(result, -1);
  return result;
}

Value stretched(const Value& x, const Sizes& shape) {
  const auto known = known_sizes(shape);
  if (known && x.shape().is_static() && *known == x.shape().dims()) return x;
  return broadcast_to(x, packed(x.graph(), shape));
}

Value permuted(const Value& x, const Dims& order) {
  const bool is_same = x.shape().has_rank() && order == first_axes(x.shape().rank());
  return is_same ? x : transpose(x, order);
}

Value moved(const Value& x, int64_t from, int64_t to) {
  Dims order = first_axes(rank_of(x));
  const int source = axis_of(x, from), target = axis_of(x, to);
  order.erase(order.begin() + source);
  order.insert(order.begin() + target, source);
  return permuted(x, order);
}

Value reversed(const Value& x, int64_t axis) {
  return call("ReverseV2", {x, packed(x.graph(), {axis})});
}

Value sliced(const Value& x, int64_t axis, const Size& begin, const Size& end, const Size& step) {
  return cut(x, axis, {begin, end, step}, false);
}

Value element(const Value& x, int64_t axis, const Size& index) {
  return cut(x, axis, {index, 0, 1}, true);
}

Value padded(const Value& x, const Sizes& before, const Sizes& after, const Value& fill) {
  const auto cuts = [](const Size& size) { return size.is_known() && size.known() < 0; };
  Sizes pairs;
  Dims shape;
  for (int axis = 0; axis < std::ssize(before); ++axis) {
    for (const Size& size : {before[axis], after[axis]}) pairs.push_back(cuts(size) ? 0 : size);
    const int64_t own = x.shape().has_rank() ? x.shape()[axis] : dynamic;
    shape.push_back(add_sizes(own, add_sizes(pairs.back().known(), pairs.end()[-2].known())));
  }
  Value result = x;
  if (known_sizes(pairs) != Dims(pairs.size(), 0)) {
    const auto literals = known_sizes(pairs);
    const Value widths = literals
                             ? constant(x.graph(), Tensor::of(*literals, {std::ssize(before), 2}))
                             : reshaped(packed(x.graph(), pairs), {std::ssize(before), 2});
    result = call("PadV2", {x, widths, fill});
    refine_shape(result, shape);
  }
  for (int axis = 0; axis < std::ssize(before); ++axis) {
    if (!cuts(before[axis]) && !cuts(after[axis])) continue;
    result = sliced(result, axis, cuts(before[axis]) ? 0 - before[axis] : 0,
                    cuts(after[axis]) ? after[axis] : INT64_MAX);
  }
  return result;
}

Value padded(const Value& x, int64_t axis, const Size& before, const Size& after,
             const Value& fill) {
  Sizes befores(rank_of(x), 0), afters = befores;
  befores[axis_of(x, axis)] = before;
  afters[axis_of(x, axis)] = after;
  return padded(x, befores, afters, fill);
}

Value take_along_last(const Value& x, const Value& indices) {
  const int last = rank_of(x) - 1;
  return call("GatherV2", {x, indices, Size(last).in(x.graph())}, {{"batch_dims", last}});
}

}  // namespace weft::onnx
