#include "graph/batching/batch.h"

#include "core/dims.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "graph/op/function_signature.h"
#include "weft/control_flow.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {

int64_t Batch::known_size() const {
  return witness_.shape().has_rank() ? witness_.shape()[0] : dynamic;
}

Value Batch::size() const { return size_at(witness_, 0); }

Shape Batch::shape(const Shape& example) const {
  return example.has_rank() ? Shape(joined({{known_size()}, example.dims()})) : example;
}

TensorType Batch::type(const TensorType& example) const {
  if (example.dtype != DType::variant) return {example.dtype, shape(example.shape)};
  if (!example.content) return example;
  return {example.dtype, example.shape, std::make_shared<const TensorType>(type(*example.content))};
}

Value Batch::sizes(const Value& example) const { return prefixed(size(), example); }

Value Batch::element_shape(const Value& example, DType dtype) const {
  if (dtype == DType::variant || example.shape().rank() == 0) return example;
  if (!example.shape().has_rank()) throw NeedsLoop();
  return sizes(example);
}

Value Batch::whole(const Mapped& x) const {
  if (x.varies) return x.value;
  if (x.value.dtype() == DType::resource) throw NeedsLoop();
  if (x.value.dtype() == DType::variant) return repeated_list(x.value);
  const Value repeated = broadcast_to(x.value, sizes(shape_of(x.value)));
  refine_shape(repeated, shape(x.value.shape()));
  return repeated;
}

// Most are new lists that a loop will fill, and are only made again for larger elements.
Value Batch::repeated_list(const Value& list) const {
  const Node& maker = *through_identities(GraphAccess::output(list)).node;
  if (maker.is("OptionalNone")) return list;
  const auto content = GraphAccess::output(list).type().content;
  if (!content) throw NeedsLoop();
  const Attrs dtype{{"element_dtype", content->dtype}};
  const auto input = [&](int i) { return GraphAccess::value(maker.inputs[i]); };
  if (maker.is("EmptyTensorList") || maker.is("TensorListReserve"))
    return call(maker.op_name, {element_shape(input(0), content->dtype), input(1)}, dtype);
  if (content->dtype == DType::variant || !content->shape.is_static()) throw NeedsLoop();
  const Value each = Ints(content->shape.dims()).resolve(graph());
  if (maker.is("ZerosLike"))
    return call("TensorListReserve", {sizes(each), list_size(input(0))}, dtype);
  const Value rows = call("TensorListStack", {list, each}, dtype);
  return call("TensorListFromTensor", {with_axis_moved(whole({rows}), 0, 1), sizes(each)});
}

Value size_at(const Value& x, int axis) {
  const int64_t size = x.shape().has_rank() ? x.shape()[axis] : dynamic;
  if (size == dynamic || size > INT32_MAX) return size_of(x, axis);
  return x.graph().constant(Tensor::scalar(static_cast<int>(size)), {});
}

Value prefixed(const Value& first, const Value& vector) {
  const Value head = first.dtype() == vector.dtype() ? first : cast(first, vector.dtype());
  return concat({stack({head}), vector.shape().rank() == 1 ? vector : reshape(vector, {-1})}, 0);
}

Value example_sizes(const Value& batch) {
  const auto one = [&] { return Ints{1}.resolve(batch.graph()); };
  return call("StridedSlice", {shape_of(batch), one(), one(), one()}, {{"end_mask", 1}});
}

Shape example_shape(const Shape& batch) {
  return batch.has_rank() ? Shape(subrange(batch.dims(), 1)) : batch;
}

Value with_axis_moved(const Value& x, int from, int to) {
  if (from == to) return x;
  const int rank = x.shape().rank();
  require(rank >= 0, "cannot move an axis of ", quote(x.name()), ", whose rank is unknown");
  from = normalize_axis(from, rank);
  Dims order = first_axes(rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, rank), from);
  return transpose(x, order);
}

}  // namespace weft
