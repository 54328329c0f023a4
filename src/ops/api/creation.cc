#include "weft/ops/creation.h"

#include "ops/api/typed_call.h"

namespace weft {
namespace {

// How far above the main diagonal each element of a matrix lies.
Value diagonal_numbers(const TypedCall& typed, const Operand& rows, const Operand& columns) {
  return range(0, typed.count(columns)) - expand_dims(range(0, typed.count(rows)), 1);
}

// The op refuses steps that lead away from the end.
Value reachable_stop(const Value& start, const Value& stop, const Value& step) {
  const auto first = constant_number(start), last = constant_number(stop),
             stride = constant_number(step);
  if (first && last && stride) return (*last - *first) * *stride < 0 ? start : stop;
  return where(step > 0, maximum(start, stop), minimum(start, stop));
}

}  // namespace

Value zeros(Graph graph, const Ints& shape, DType dtype, Location where) {
  return full(graph, shape, {0, where}, dtype, where);
}

Value ones(Graph graph, const Ints& shape, DType dtype, Location where) {
  return full(graph, shape, {1, where}, dtype, where);
}

Value full(Graph graph, const Ints& shape, const TypedOperand& fill, std::optional<DType> dtype,
           Location where) {
  const TypedCall typed("full", graph, where);
  const DType wanted = dtype.value_or(fill.dtype);
  const Value sizes = shape.resolve(graph), value = cast(fill.resolve(graph, wanted), wanted);
  return sizes.shape() == Shape{0} && value.shape() == Shape() ? value : broadcast_to(value, sizes);
}

Value full_like(const Value& x, const Operand& fill, Location where) {
  const TypedCall typed("full_like", x, where);
  return full(x.graph(), shape_of(x), fill.resolve(x.graph(), x.dtype()), x.dtype());
}

Value arange(Graph graph, const TypedOperand& stop, std::optional<DType> dtype, Location where) {
  return arange(graph, 0, stop, 1, dtype, where);
}

Value arange(Graph graph, const TypedOperand& start, const TypedOperand& stop,
             const TypedOperand& step, std::optional<DType> dtype, Location where) {
  const TypedCall typed("arange", graph, where);
  bool has_float = false;
  std::optional<DType> own;
  for (const TypedOperand* x : {&start, &stop, &step}) {
    has_float |= is_float(x->dtype);
    if (x->value() && (!own || is_float(x->dtype))) own = x->dtype;
  }
  if (!own || is_float(*own) != has_float) own = has_float ? f32 : i32;
  const DType wanted = dtype.value_or(*own);
  // In f64, so that the count is NumPy's whatever the dtype.
  const DType exact = has_float ? f64 : index_type_for(wanted) == i64 ? i64 : index_type_for(*own);
  const auto resolve = [&](const Operand& x) {
    return has_float ? cast(folded(x.resolve(graph, f64)), f64) : typed.integer(x, exact);
  };
  const Value first = resolve(start), stride = resolve(step);
  return cast(range(first, reachable_stop(first, resolve(stop), stride), stride), wanted);
}

Value linspace(Graph graph, const Operand& start, const Operand& stop, const Operand& count,
               const LinspaceOptions& options, Location where) {
  const TypedCall typed("linspace", graph, where);
  const Value& model = start.value() ? start.value() : stop.value();
  const DType dtype =
      options.dtype.value_or(model && is_float(model.dtype()) ? model.dtype() : f32);
  const auto resolve = [&](const Operand& x) { return cast(x.resolve(graph, dtype), dtype); };
  const Value size = typed.count(count);
  // The op gives at least one number, and always the end.
  const Value spaced = folded(options.endpoint ? maximum(size, 1) : size + 1);
  return slice(call("LinSpace", {resolve(start), resolve(stop), spaced}), {0}, typed.list({size}));
}

Value eye(Graph graph, const Operand& size, DType dtype, Location where) {
  return eye(graph, size, size, 0, dtype, where);
}

Value eye(Graph graph, const Operand& rows, const Operand& columns, const Operand& offset,
          DType dtype, Location where) {
  const TypedCall typed("eye", graph, where);
  return cast(equal(diagonal_numbers(typed, rows, columns), typed.integer(offset)), dtype);
}

Value tri(Graph graph, const Operand& rows, const Operand& columns, const Operand& offset,
          DType dtype, Location where) {
  const TypedCall typed("tri", graph, where);
  return cast(diagonal_numbers(typed, rows, columns) <= typed.integer(offset), dtype);
}

Values meshgrid(const Values& vectors, GridOrder order, Location where) {
  const TypedCall typed("meshgrid", vectors, where);
  Values lines;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    const bool swaps = order == GridOrder::xy && i < 2 && vectors.size() > 1;
    Dims shape(vectors.size(), 1);
    shape[swaps ? 1 - i : i] = -1;
    lines.push_back(reshape(vectors[i], shape));
  }
  return typed.broadcast(lines);
}

}  // namespace weft
