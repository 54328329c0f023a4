#include "ops/control/list_kit.h"

#include "ops/array/partial_shapes.h"

namespace weft {
namespace {

constexpr const char* element_dtype = "element_dtype";

void require_element_dtype(const Inference& op, DType held) {
  if (held == DType::unknown || !op.has_attr(element_dtype)) return;
  require(held == op.attr<DType>(element_dtype), "the list holds ", held, ", not ",
          op.attr<DType>(element_dtype));
}

}  // namespace

Shape element_shape_input(const Inference& op, int input) {
  if (!op.knows(input)) return op.rank(input) == 1 ? partial_sizes(op, input) : Shape::unknown();
  require(op.rank(input) <= 1 && op.shape(input).count() <= max_rank, op.name(input),
          " must be -1 or a vector of at most ", max_rank, " sizes, got the shape ",
          op.shape(input));
  const Dims sizes = op.ints(input);
  if (op.rank(input) == 1) return sizes;
  require(sizes[0] == -1, op.name(input), " can be no other scalar than -1, got ", sizes[0]);
  return Shape::unknown();
}

Shape known_element_shape(const Inference& op, int shape_input) {
  require_element_dtype(op, op.content(0).dtype);
  // The input only shapes elements that are not set, so the list's own shape comes first.
  const Shape& held = op.content(0).shape;
  const Shape given = element_shape_input(op, shape_input);
  return held.compatible_with(given) ? merge_shapes(held, given, "the elements") : held;
}

Shapes list_of(Inference& op, const Shape& element_shape) {
  op.set_content(0, {op.attr<DType>(element_dtype), element_shape});
  return {Shape()};
}

Shapes same_list(Inference& op, const Shape& element_shape) {
  const TensorType& held = op.content(0);
  require_element_dtype(op, held.dtype);
  require(held.shape.compatible_with(element_shape), "the elements must be ", held.dtype,
          held.shape, ", got the shape ", element_shape);
  if (held.dtype != DType::unknown) op.set_content(0, held);
  return {Shape()};
}

const ListValue& list_input(const HostCall& op) {
  const auto& list = object_as<ListValue>(op.in(0));
  require_element_dtype(op, list.dtype);
  return list;
}

const ListValue& list_to_stack(const HostCall& op) {
  const ListValue& list = list_input(op);
  const auto declared = op.attr<int64_t>("num_elements");
  require(declared < 0 || declared == list.size, "expected ", declared, " elements, got ",
          list.size);
  return list;
}

ListValue new_list(const HostCall& op, int shape_input) {
  ListValue list;
  list.dtype = op.attr<DType>(element_dtype);
  list.element_shape = element_shape_input(op, shape_input);
  return list;
}

Tensor handle_of(ListValue list) {
  return make_handle(DType::variant, std::make_shared<ListValue>(std::move(list)));
}

Value row_shape_of(const Value& x) { return slice(shape_of(x, {}), {1}, {-1}, {}); }

Value element_shape_of_list(const Value& list) {
  return call("TensorListElementShape", {list}, {{"shape_type", i32}});
}

Value unset_list_like_input(const Backward& op) {
  return call("TensorListReserve",
              {element_shape_of_list(op.in(0)), call("TensorListLength", {op.in(0)})},
              op.attrs({element_dtype}));
}

Value resized_like_input(const Backward& op, const Value& gradient) {
  return call("TensorListResize", {gradient, call("TensorListLength", {op.in(0)})});
}

}  // namespace weft
