#include "ops/api/typed_call.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "ops/array/partial_shapes.h"
#include "weft/ops/indexing.h"

namespace weft {
inline namespace api {
namespace {

Graph graph_of(const char* name, const Value& x, Location where) {
  if (x) return x.graph();
  throw Error(Code::invalid_argument, cat(name, ": it needs a Value, and got none"), {}, where);
}

// The size to which some axes broadcast. Each is given by its tensor, and counts from the end.
Value broadcast_size(const Values& all, int axis) {
  const auto is_known = [&](const Value& x) { return x.shape()[axis] != dynamic; };
  if (const auto known = std::ranges::find_if(all, is_known); known != all.end())
    return size_at(*known, axis);
  Value size = size_at(all[0], axis);
  for (const Value& x : std::span(all).subspan(1))
    size = where(equal(size, 1), size_at(x, axis), size);
  return size;
}

}  // namespace

TypedCall::TypedCall(const char* name, Graph graph, Location where)
    : name_(name),
      graph_(std::move(graph)),
      blame_(graph_.attribute_to(where)),
      where_(GraphAccess::state(graph_).settings.back().where) {}

TypedCall::TypedCall(const char* name, const Value& x, Location where)
    : TypedCall(name, graph_of(name, x, where), where) {}

TypedCall::TypedCall(const char* name, const Values& all, Location where)
    : TypedCall(name, all.empty() ? Value() : all[0], where) {}

void TypedCall::refuse(const std::string& message) const {
  throw Error(Code::invalid_argument, cat(name_, ": ", message), {}, where_);
}

int TypedCall::rank(const Value& x, int least) const {
  const Shape& shape = x.shape();
  require(shape.has_rank(), "the rank of ", quote(x.name()),
          " must be known, and ensure_shape can say what it is");
  require(shape.rank() >= least, quote(x.name()), " must have rank ", least, " or more, got ",
          shape);
  return shape.rank();
}

int TypedCall::axis(const Value& x, int64_t axis) const {
  const int count = rank(x);
  require(axis >= -count && axis < count, quote(x.name()), " of shape ", x.shape(), " has no axis ",
          axis);
  return normalize_axis(axis, count);
}

Dims TypedCall::axes(const Value& x, const Dims& axes) const {
  Dims found;
  for (const int64_t given : axes) {
    found.push_back(axis(x, given));
    require(std::ranges::count(found, found.back()) == 1, "axis ", given, " is named twice");
  }
  return found;
}

Values TypedCall::sizes(const Value& x) const {
  Values all;
  for (int i = 0; i < rank(x); ++i) all.push_back(size_at(x, i));
  return all;
}

Value TypedCall::wide(const Value& x) const {
  require(is_float(x.dtype()), "it takes floats, but ", quote(x.name()), " is ", x.dtype());
  return cast(x, x.dtype() == f64 ? f64 : f32);
}

Value TypedCall::indices(const Value& x) const {
  require(is_integer(x.dtype()), quote(x.name()), " must hold integers, but is ", x.dtype());
  return cast(x, index_type_for(x.dtype()));
}

Value TypedCall::integer(const Operand& x, DType dtype) const {
  const Value value = x.resolve(graph_, dtype);
  require(is_integer(value.dtype()) && value.shape().rank() <= 0, quote(value.name()),
          " must be one integer, but is ", value.dtype(), value.shape());
  return folded(cast(value.shape().has_rank() ? value : reshape(value, {}), dtype));
}

Value TypedCall::count(const Operand& x) const {
  Value value = integer(x);
  const double known = constant_number(value).value_or(0);
  require(known >= 0, "a count must not be negative, got ", known);
  return value;
}

Value TypedCall::list(const Values& scalars) const {
  Dims known;
  for (const Value& scalar : scalars) {
    const Tensor* value = constant_value(GraphAccess::output(folded(scalar)));
    if (!value) return stack(scalars);
    known.push_back(to_ints(*value)[0]);
  }
  return Graph(graph_).constant(Tensor::of(known).cast(scalars.empty() ? i32 : scalars[0].dtype()));
}

Values TypedCall::elements(const Value& list) const {
  const Shape& shape = list.shape();
  require(shape.rank() == 1 && shape.is_static(),
          "a list of sizes must be a vector of known length, got ", shape);
  const Output output = GraphAccess::output(indices(list));
  const Tensor* constants = constant_value(output);
  Values scalars;
  if (constants) {
    for (const int64_t element : to_ints(*constants)) scalars.push_back(integer(element));
  } else if (output.node->is("Pack")) {
    for (const Output& input : output.node->inputs) scalars.push_back(GraphAccess::value(input));
  } else {
    for (int64_t i = 0; i < shape[0]; ++i) scalars.push_back(list[i]);
  }
  for (Value& scalar : scalars) scalar = integer(scalar);
  return scalars;
}

Values TypedCall::broadcast(const Values& all, int kept) const {
  if (all.size() < 2) return all;
  int full_rank = 0;
  for (const Value& x : all) full_rank = std::max(full_rank, rank(x, kept));
  Values shared;
  std::vector<bool> may_grow(all.size());
  for (int axis = -full_rank; axis < -kept; ++axis) {
    const auto has_axis = [&](const Value& x) { return x.shape().rank() >= -axis; };
    const auto spans = [&](const Value& x) { return has_axis(x) && x.shape()[axis] != 1; };
    Values spanning;
    std::ranges::copy_if(all, std::back_inserter(spanning), spans);
    shared.push_back(spanning.empty() ? integer(1) : broadcast_size(spanning, axis));
    const std::optional<double> size = constant_number(shared.back());
    for (std::size_t i = 0; i < all.size(); ++i) {
      const bool decides = spans(all[i]) && spanning.size() == 1;
      if (!decides && !(has_axis(all[i]) && size == all[i].shape()[axis])) may_grow[i] = true;
    }
  }
  Values results = all;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!may_grow[i]) continue;
    Values target = shared;
    for (int axis = -kept; axis < 0; ++axis) target.push_back(size_at(all[i], axis));
    results[i] = broadcast_to(all[i], list(target));
  }
  return results;
}

Values resolve_pair(const Operand& x, const Operand& y) {
  const Value& model = x.value() ? x.value() : y.value();
  if (!model) {
    throw Error(Code::invalid_argument, "one of the two operands must be a Value", {}, x.where());
  }
  return {x.resolve(model.graph(), model.dtype()), y.resolve(model.graph(), model.dtype())};
}

DType index_type_for(DType integer) {
  return integer == i64 || integer == u32 || integer == u64 ? i64 : i32;
}

Value int_scalar(const Value& beside, int64_t value) {
  return Operand(value, {}).resolve(beside.graph(), i32);
}

Value size_at(const Value& x, int axis) {
  const int rank = x.shape().rank();
  const bool is_known = axis >= -rank && axis < rank && x.shape()[axis] != dynamic;
  return is_known ? int_scalar(x, x.shape()[axis]) : size_of(x, axis);
}

Value folded(const Value& x) {
  const Output output = GraphAccess::output(x);
  if (index_type_for(x.dtype()) != x.dtype() || constant_value(output)) return x;
  const Dims sizes = known_sizes(output);
  if (sizes.empty() || std::ranges::count(sizes, dynamic) > 0) return x;
  return x.graph().constant(Tensor::of(sizes, x.shape()).cast(x.dtype()), {});
}

std::optional<double> constant_number(const Value& x) {
  const Tensor* value = constant_value(GraphAccess::output(x));
  if (!value || value->count() != 1 || !is_plain(value->dtype())) return std::nullopt;
  return value->cast(f64).item<double>();
}

Value shaped_like(const Value& x, const Value& model) {
  refine_shape(x, model.shape());
  return x;
}

Value permuted(const Value& x, const Dims& order) {
  return std::ranges::is_sorted(order) ? x : transpose(x, order);
}

Dims axes_first(const Dims& axes, int rank) {
  Dims others = first_axes(rank);
  std::erase_if(others, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  return joined({axes, others});
}

Dims inverse_order(const Dims& order) {
  Dims inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Value paddings_of(const Value& x, const std::vector<std::array<int64_t, 2>>& widths) {
  Dims flat;
  for (const auto& pair : widths) flat.insert(flat.end(), pair.begin(), pair.end());
  return x.graph().constant(Tensor::of(flat, {std::ssize(widths), 2}), {});
}

Value root_of_total(const Value& total, double order) {
  const Value is_zero = equal(total, 0);
  const Value positive = where(is_zero, 1, total);
  return where(is_zero, 0, order == 2 ? sqrt(positive) : pow(positive, 1 / order));
}

Value reduction(std::string_view op, const Value& x, const ReduceOptions& options, Location where) {
  const auto blame = x.graph().attribute_to(where);
  const Value axes = options.axes           ? Ints(*options.axes).resolve(x.graph())
                     : x.shape().has_rank() ? Ints(first_axes(x.shape().rank())).resolve(x.graph())
                                            : range(0, call("Rank", {x}));
  Value result = call(op, {x, axes}, {{"keep_dims", options.keep_dims}}, where);
  if (!options.axes && !options.keep_dims) refine_shape(result, Shape());
  return result;
}

}  // namespace api
}  // namespace weft
