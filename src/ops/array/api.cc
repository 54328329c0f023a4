// The functions of <weft/ops/array.h>.

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

Value scalar(const Value& beside, int value) {
  return beside.graph().constant(Tensor::scalar(value), {});
}

Value call_with_ints(std::string_view op, const Value& x, const Ints& ints, Location where) {
  const auto at = x.graph().attribute_to(where);
  return call(op, {x, ints.resolve(x.graph())}, {}, where);
}

}  // namespace

Value Ints::resolve(Graph graph) const {
  if (value_) return value_;
  const bool is_narrow = std::ranges::all_of(literal_, std::in_range<int, std::int64_t>);
  return graph.constant(Tensor::of(literal_).cast(is_narrow ? i32 : i64), {});
}

Value named(std::string_view name, const Value& x, Location where) {
  const Graph graph = x.graph();
  if (name.empty()) throw Error(Code::invalid_argument, "a name must not be empty", {}, where);
  return outputs_of(add_node(GraphAccess::state(graph), "Identity", {x}, {}, where, name))[0];
}

Value identity(const Value& x, Location where) { return call("Identity", {x}, {}, where); }

Value stop_gradient(const Value& x, Location where) { return call("StopGradient", {x}, {}, where); }

Value shape_of(const Value& x, Location where) { return call("Shape", {x}, {}, where); }

Value size_of(const Value& x, int axis, Location where) {
  Graph graph = x.graph();
  const auto at = graph.attribute_to(where);
  const auto vector = [&](std::int64_t element) { return Ints{element}.resolve(graph); };
  return call("StridedSlice",
              {shape_of(x, where), vector(axis), vector(std::int64_t{axis} + 1), vector(1)},
              {{"shrink_axis_mask", 1}}, where);
}

Value zeros_like(const Value& x, Location where) { return call("ZerosLike", {x}, {}, where); }

Value ones_like(const Value& x, Location where) { return call("OnesLike", {x}, {}, where); }

Value range(const Operand& start, const Operand& limit, const Operand& step) {
  const Location where = start.where();
  const Value& given = start.value() ? start.value() : limit.value() ? limit.value() : step.value();
  if (!given) {
    throw Error(Code::invalid_argument, "one of range's arguments must be a Value", {}, where);
  }
  const auto resolve = [&](const Operand& x) { return x.resolve(given.graph(), given.dtype()); };
  return call("Range", {resolve(start), resolve(limit), resolve(step)}, {}, where);
}

Value one_hot(const Value& indices, int depth, Location where) {
  Graph graph = indices.graph();
  const auto at = graph.attribute_to(where);
  return call("OneHot",
              {indices, scalar(indices, depth), graph.constant(Tensor::scalar(1.0F)),
               graph.constant(Tensor::scalar(0.0F))},
              {}, where);
}

Value reshape(const Value& x, const Ints& shape, Location where) {
  return call_with_ints("Reshape", x, shape, where);
}

Value broadcast_to(const Value& x, const Ints& shape, Location where) {
  return call_with_ints("BroadcastTo", x, shape, where);
}

Value expand_dims(const Value& x, int axis, Location where) {
  return call("ExpandDims", {x, scalar(x, axis)}, {}, where);
}

Value squeeze(const Value& x, int axis, Location where) {
  return call("Squeeze", {x}, {{"squeeze_dims", Dims{axis}}}, where);
}

Value transpose(const Value& x, const Ints& order, Location where) {
  return call_with_ints("Transpose", x, order, where);
}

Value slice(const Value& x, const Ints& begin, const Ints& size, Location where) {
  const auto at = x.graph().attribute_to(where);
  Value first = begin.resolve(x.graph());
  Value sizes = size.resolve(x.graph());
  // The op takes one index type, and a literal's is not the caller's choice.
  if (first.dtype() == i32 && sizes.dtype() == i64) first = cast(first, i64);
  if (first.dtype() == i64 && sizes.dtype() == i32) sizes = cast(sizes, i64);
  return call("Slice", {x, first, sizes}, {}, where);
}

Value pad(const Value& x, const std::vector<std::array<std::int64_t, 2>>& widths, Location where) {
  Dims flat;
  for (const auto& pair : widths) flat.insert(flat.end(), pair.begin(), pair.end());
  const Tensor paddings = Tensor::of(flat, {std::ssize(widths), 2});
  return call("Pad", {x, x.graph().constant(paddings, where)}, {}, where);
}

Value tile(const Value& x, const Ints& multiples, Location where) {
  return call_with_ints("Tile", x, multiples, where);
}

Value concat(const Values& parts, int axis, Location where) {
  if (parts.empty()) throw Error(Code::invalid_argument, "concat needs a part", {}, where);
  // TensorFlow's op takes two parts or more.
  if (parts.size() == 1) return identity(parts[0], where);
  Values inputs = parts;
  inputs.push_back(scalar(parts[0], axis));
  return call("ConcatV2", inputs, {}, where);
}

Value stack(const Values& parts, int axis, Location where) {
  if (parts.empty()) throw Error(Code::invalid_argument, "stack needs a part", {}, where);
  return call("Pack", parts, {{"axis", axis}}, where);
}

Values split(const Value& x, int count, int axis, Location where) {
  return apply("Split", {scalar(x, axis), x}, {{"num_split", count}}, where);
}

Value gather(const Value& x, const Value& indices, int axis, Location where) {
  return call("GatherV2", {x, indices, scalar(x, axis)}, {}, where);
}

Value nonzero(const Value& x, Location where) { return call("Where", {x}, {}, where); }

}  // namespace weft
