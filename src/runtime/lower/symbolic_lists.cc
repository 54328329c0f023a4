#include "runtime/lower/symbolic_lists.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/file_access.h"
#include "graph/op/registry.h"
#include "graph/state/resources.h"
#include "ops/control/list_kit.h"
#include "program/build/builder.h"
#include "runtime/lower/declined.h"

namespace weft {
namespace {

constexpr int64_t max_stacked_elements = 4096;

constexpr std::string_view list_ops[] = {
    "EmptyTensorList",
    "TensorListReserve",
    "TensorListResize",
    "TensorListPushBack",
    "TensorListPopBack",
    "TensorListGetItem",
    "TensorListSetItem",
    "TensorListLength",
    "TensorListStack",
    "TensorListConcat",
    "TensorListElementShape",
    "TensorListFromTensor",
    "ZerosLike",
    "AddN",
};

// The input that is an element, or the rows that become elements. Otherwise -1.
int data_input(const Node& node) {
  if (node.is("TensorListFromTensor")) return 0;
  return node.is("TensorListPushBack") ? 1 : node.is("TensorListSetItem") ? 2 : -1;
}

// As a gradient's list starts out. Adding to it would make each product run in its own iteration.
bool is_zeros(Prim x) {
  if (x.count() == 0 || (x.count() > 1 && collapsed(x.builder().view(x)).strides != Axes{0}))
    return false;
  const Tensor first = x.builder().known_value(slice(x, Dims(x.rank(), 0), Dims(x.rank(), 1)));
  return first && first.cast(f64).data<double>()[0] == 0;
}

const HostServices& no_services() {
  static ResourceTable resources;
  static const FileAccess files({}, {});
  static const std::stop_token stop;
  static const HostServices services{resources, files, stop};
  return services;
}

}  // namespace

bool is_symbolic_list_op(const Node& node) {
  const auto is_list = [](const Output& input) { return input.type().dtype == DType::variant; };
  const bool gives_list = !node.outputs.empty() && node.outputs[0].dtype == DType::variant;
  if (!gives_list && std::ranges::none_of(node.inputs, is_list)) return false;
  return std::ranges::count(list_ops, node.op_name) > 0 &&
         (!find_attr(node.attrs, "element_dtype") || is_bytes(node.attr<DType>("element_dtype")));
}

Symbols SymbolicLists::lower(const Node& node, const Symbols& inputs) {
  std::vector<TensorType> types;
  Tensors values;
  for (const Symbol& input : inputs) {
    const bool is_data = std::ssize(values) == data_input(node);
    values.push_back(!input.prim ? input.list
                     : is_data   ? stand_in(input.prim)
                                 : program_.known_value(input.prim));
    decline_unless(bool(values.back()));
    types.push_back({values.back().dtype(), values.back().shape()});
  }
  HostCall op(node, types, values, no_services());
  if (node.is("AddN")) return {{.list = sum(values)}};
  if (node.is("ZerosLike")) return {{.list = zeros_like(list_input(op))}};
  if (node.is("TensorListFromTensor"))
    return {{.list = with_rows(new_list(op, 1), inputs[0].prim)}};
  if (node.is("TensorListStack")) return {{stack(list_to_stack(op), element_shape_input(op, 1))}};
  if (node.is("TensorListConcat")) return join(list_input(op), node.attr<Shape>("element_shape"));

  Symbols outputs;
  const bool gives_element = node.is("TensorListGetItem") || node.is("TensorListPopBack");
  for (Tensor& output : node.op->def.host(op)) {
    outputs.push_back(is_handle(output.dtype()) ? Symbol{.list = std::move(output)}
                      : gives_element           ? Symbol{behind(output)}
                                                : Symbol{constant(program_, output)});
  }
  return outputs;
}

Tensor SymbolicLists::stand_in(Prim element) {
  const Tensor outline = without_elements(element.dtype(), element.shape());
  elements_[&outline.shape()] = {outline, element};
  return outline;
}

// Any other tensor is the zeros of an element that was not set.
Prim SymbolicLists::behind(const Tensor& element) const {
  const auto found = elements_.find(&element.shape());
  return found == elements_.end() ? full(program_, element.dtype(), element.shape(), 0)
                                  : found->second.second;
}

Tensor SymbolicLists::with_rows(ListValue list, Prim rows) {
  decline_unless(rows.shape()[0] <= max_stacked_elements);
  const Shape each = without_first_axis(rows.shape());
  for (; list.size < rows.shape()[0]; ++list.size)
    list.put(list.size, stand_in(reshape(narrow(rows, 0, list.size, 1), each)));
  return handle_of(std::move(list));
}

Prim SymbolicLists::stack(const ListValue& list, const Shape& element_shape) {
  decline_unless(list.size <= max_stacked_elements);
  const Shape each = shape_of_elements(list, element_shape);
  if (list.size == 0) return full(program_, list.dtype, with_first_axis(0, each), 0);
  Prims rows;
  for (int64_t i = 0; i < list.size; ++i) {
    const Tensor element = list.elements.get(i);
    rows.push_back(expand_dims(element ? behind(element) : full(program_, list.dtype, each, 0), 0));
  }
  return concat(rows, 0);
}

// The host takes unset elements, and says what is wrong with those that do not fit.
Symbols SymbolicLists::join(const ListValue& list, const Shape& element_shape) {
  decline_unless(list.size > 0 && list.size <= max_stacked_elements && !element_shape.has_rank());
  Prims parts;
  Dims lengths;
  for (int64_t i = 0; i < list.size; ++i) {
    const Tensor element = list.elements.get(i);
    decline_unless(element && element.shape().rank() > 0);
    parts.push_back(behind(element));
    decline_unless(without_first_axis(element.shape()) == without_first_axis(parts[0].shape()));
    lengths.push_back(element.shape()[0]);
  }
  return {{concat(parts, 0)}, {constant(program_, Tensor::of(lengths))}};
}

Tensor SymbolicLists::zeros_like(const ListValue& list) {
  ListValue zeros = list;
  list.elements.for_each([&](int64_t index, const Tensor& element) {
    zeros.put(index, stand_in(full_like(behind(element), 0)));
  });
  return handle_of(std::move(zeros));
}

Tensor SymbolicLists::sum(const Tensors& lists) {
  ListValue total = object_as<ListValue>(lists[0]);
  for (const Tensor& handle : std::span(lists).subspan(1)) {
    const auto& other = object_as<ListValue>(handle);
    decline_unless(is_float(real_type_of(total.dtype)) && other.dtype == total.dtype &&
                   other.size == total.size);
    total.element_shape = merge_shapes(total.element_shape, other.element_shape, "the elements");
    other.elements.for_each([&](int64_t index, const Tensor& term) {
      const Tensor held = total.elements.get(index);
      decline_unless(!held || held.shape() == term.shape());
      total.put(index, !held || is_zeros(behind(held))
                           ? term
                           : stand_in(cast(behind(held) + behind(term), total.dtype)));
    });
  }
  return handle_of(std::move(total));
}

}  // namespace weft
