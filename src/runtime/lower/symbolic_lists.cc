#include "runtime/lower/symbolic_lists.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/op/inference.h"
#include "ops/array/host_arrays.h"
#include "ops/control/elements.h"
#include "program/build/builder.h"

namespace weft {
namespace {

// Each change copies the list.
constexpr int64_t max_elements = 4096;

class ListCall : public Inference {
 public:
  ListCall(const Node& node, std::span<const TensorType> types, std::span<const Tensor> values,
           const Symbols& inputs, ProgramBuilder& builder)
      : Inference(node, types, values), program(builder), inputs_(inputs) {}

  Prim in(int input) const { return inputs_[input].prim; }

  const ListSymbol& list(int input = 0) const {
    const auto& held = inputs_[input].list;
    require(held && (!has_attr("element_dtype") || held->dtype == attr<DType>("element_dtype")),
            "takes no such list");
    return *held;
  }

  Shape element_shape(int input) const {
    const Dims sizes = ints(input);
    return rank(input) == 1 ? Shape(sizes) : Shape::unknown();
  }

  ListSymbol new_list(int shape_input) const {
    return {attr<DType>("element_dtype"), element_shape(shape_input)};
  }

  // Zeros stand for an element that is not set.
  Prim element(int64_t index, int shape_input) const {
    require_index(index, std::ssize(list().elements));
    const Prim held = list().elements[index];
    return held ? held : full(program, list().dtype, shape_of_all(shape_input), 0);
  }

  Shape shape_of_all(int shape_input) const {
    Shape shape = merge_shapes(list().element_shape, element_shape(shape_input), "the elements");
    for (const Prim held : list().elements) {
      if (held && held.shape() != shape) shape = merge_shapes(shape, held.shape(), "the elements");
    }
    require(shape.is_static(), "the elements have no known shape");
    return shape;
  }

  ProgramBuilder& program;

 private:
  const Symbols& inputs_;
};

Symbol symbol_of(ListSymbol list) {
  return {.list = std::make_shared<const ListSymbol>(std::move(list))};
}

ListSymbol resized(ListSymbol list, int64_t size) {
  require(size >= 0 && size <= max_elements, "a list cannot have ", size, " elements");
  list.elements.resize(size);
  return list;
}

void put(ListSymbol& list, int64_t index, Prim element) {
  require_index(index, std::ssize(list.elements));
  require(element.dtype() == list.dtype && list.element_shape.compatible_with(element.shape()),
          "the element does not fit");
  list.elements[index] = element;
}

Symbols empty(const ListCall& op) {
  ListSymbol list = op.new_list(0);
  list.max_size = op.integer(1);
  return {symbol_of(std::move(list))};
}

Symbols from_tensor(const ListCall& op) {
  ListSymbol list = resized(op.new_list(1), op.shape(0)[0]);
  const Shape row = without_first_axis(op.shape(0));
  for (int64_t i = 0; i < std::ssize(list.elements); ++i)
    put(list, i, reshape(narrow(op.in(0), 0, i, 1), row));
  return {symbol_of(std::move(list))};
}

Symbols stack(const ListCall& op) {
  const ListSymbol& list = op.list();
  const auto declared = op.attr<int64_t>("num_elements");
  require(declared < 0 || declared == std::ssize(list.elements), "has another length");
  const Shape each = op.shape_of_all(1);
  if (list.elements.empty()) return {{full(op.program, list.dtype, with_first_axis(0, each), 0)}};
  Prims rows;
  for (const Prim held : list.elements)
    rows.push_back(expand_dims(held ? held : full(op.program, list.dtype, each, 0), 0));
  return {{concat(rows, 0)}};
}

Symbols push_back(const ListCall& op) {
  const int64_t size = std::ssize(op.list().elements);
  require(op.list().max_size < 0 || size < op.list().max_size, "the list is full");
  ListSymbol list = resized(op.list(), size + 1);
  put(list, size, op.in(1));
  return {symbol_of(std::move(list))};
}

Symbols pop_back(const ListCall& op) {
  const int64_t last = std::ssize(op.list().elements) - 1;
  return {symbol_of(resized(op.list(), last)), {op.element(last, 1)}};
}

Symbols set_item(const ListCall& op) {
  const int64_t index = op.integer(1), size = std::ssize(op.list().elements);
  const bool grows = op.attr<bool>("resize_if_index_out_of_bounds") && index >= size;
  ListSymbol list = resized(op.list(), grows ? index + 1 : size);
  put(list, index, op.in(2));
  return {symbol_of(std::move(list))};
}

Symbols length(const ListCall& op) {
  return {{constant(op.program, index_tensor({std::ssize(op.list().elements)}, i32, {}))}};
}

Symbols element_shape(const ListCall& op) {
  const Shape& shape = op.list().element_shape;
  return {{constant(op.program, shape.has_rank() ? index_tensor(shape.dims(), op.out_dtype())
                                                 : index_tensor({-1}, op.out_dtype(), {}))}};
}

Symbols zeros_like(const ListCall& op) {
  ListSymbol list = op.list();
  for (Prim& held : list.elements) {
    if (held) held = full_like(held, 0);
  }
  return {symbol_of(std::move(list))};
}

// As a gradient's list starts out. Adding to it would make each product run in its own iteration.
bool is_zeros(Prim x) {
  if (x.count() == 0 || (x.count() > 1 && collapsed(x.builder().view(x)).strides != Dims{0}))
    return false;
  const Tensor first = x.builder().known_value(slice(x, Dims(x.rank(), 0), Dims(x.rank(), 1)));
  return first && first.cast(f64).data<double>()[0] == 0;
}

Symbols add(const ListCall& op) {
  ListSymbol sum = op.list();
  for (int input = 1; input < op.input_count(); ++input) {
    const ListSymbol& other = op.list(input);
    require(is_float(sum.dtype) && other.dtype == sum.dtype &&
                other.elements.size() == sum.elements.size(),
            "cannot add these lists");
    sum.element_shape = merge_shapes(sum.element_shape, other.element_shape, "the elements");
    for (std::size_t i = 0; i < sum.elements.size(); ++i) {
      const Prim a = sum.elements[i], b = other.elements[i];
      require(!a || !b || a.shape() == b.shape(), "cannot add these elements");
      if (b) sum.elements[i] = !a || is_zeros(a) ? b : cast(a + b, sum.dtype);
    }
  }
  return {symbol_of(std::move(sum))};
}

using Rule = Symbols (*)(const ListCall& op);

constexpr std::pair<std::string_view, Rule> rules[] = {
    {"EmptyTensorList", empty},
    {"TensorListReserve",
     [](const ListCall& op) { return Symbols{symbol_of(resized(op.new_list(0), op.integer(1)))}; }},
    {"TensorListResize",
     [](const ListCall& op) { return Symbols{symbol_of(resized(op.list(), op.integer(1)))}; }},
    {"TensorListFromTensor", from_tensor},
    {"TensorListStack", stack},
    {"TensorListPushBack", push_back},
    {"TensorListPopBack", pop_back},
    {"TensorListGetItem",
     [](const ListCall& op) { return Symbols{Symbol{op.element(op.integer(1), 2)}}; }},
    {"TensorListSetItem", set_item},
    {"TensorListLength", length},
    {"TensorListElementShape", element_shape},
    {"ZerosLike", zeros_like},
    {"AddN", add},
};

const auto* find_rule(const Node& node) {
  return std::ranges::find(rules, node.op_name, &std::pair<std::string_view, Rule>::first);
}

}  // namespace

bool is_symbolic_list_op(const Node& node) {
  const auto is_list = [](const Output& input) { return input.type().dtype == DType::variant; };
  const bool gives_list = !node.outputs.empty() && node.outputs[0].dtype == DType::variant;
  if (!gives_list && std::ranges::none_of(node.inputs, is_list)) return false;
  return find_rule(node) != std::end(rules) &&
         (!find_attr(node.attrs, "element_dtype") || is_plain(node.attr<DType>("element_dtype")));
}

Symbols lower_list_op(const Node& node, const Symbols& inputs, ProgramBuilder& program) {
  std::vector<TensorType> types;
  Tensors values;
  for (const Symbol& input : inputs) {
    const Prim prim = input.prim;
    types.push_back(prim ? TensorType{prim.dtype(), prim.shape()} : TensorType{DType::variant, {}});
    values.push_back(prim && is_integer(prim.dtype()) ? program.known_value(prim) : Tensor());
  }
  ListCall call(node, types, values, inputs, program);
  call.infer();
  return find_rule(node)->second(call);
}

}  // namespace weft
