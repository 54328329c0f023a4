// vmap's rule for lists. Indices and lengths must be the same for all examples.

#include <algorithm>

#include "ops/rules/batch_kit.h"

namespace weft {
namespace {

bool is_any(const Batching& op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op.node().op_name) != names.end();
}

// In a tensor of several elements, the examples come first; in a list, the elements do.
Value with_first_axes_swapped(const Value& x) {
  if (x.shape().has_rank()) return with_axis_moved(x, 0, 1);
  return transpose(x, concat({Ints{1, 0}.resolve(x.graph()), range(2, rank_of(x))}, 0));
}

}  // namespace

Values batch_list(const Batching& op) {
  if (op.node().is("TensorListElementShape")) {
    const Value sizes = op.apply(op.ins())[0];
    if (!sizes.shape().has_rank()) return {};
    // A list of lists has scalar elements, even in a batch.
    return {sizes.shape()[0] == 0 ? sizes : slice(sizes, {1}, {-1})};
  }
  const bool takes_rows = is_any(op, {"TensorListFromTensor", "TensorListScatter",
                                      "TensorListScatterV2", "TensorListScatterIntoExistingList"});
  const bool gives_rows = is_any(op, {"TensorListStack", "TensorListGather"});
  if (!takes_rows && !gives_rows &&
      !is_any(op, {"TensorListLength", "TensorListPushBack", "TensorListPopBack",
                   "TensorListGetItem", "TensorListSetItem", "TensorListResize"})) {
    return {};
  }
  const std::vector<const ArgSchema*> args = input_args(op.node());
  Values inputs = op.ins();
  for (int i = 0; i < op.input_count(); ++i) {
    if (args[i]->dtype == DType::variant || args[i]->type_attr == "element_dtype") {
      inputs[i] = op.whole(i);
      if (takes_rows && args[i]->name == "tensor") inputs[i] = with_first_axes_swapped(inputs[i]);
    } else if (op.varies(i)) {
      return {};
    } else if (args[i]->name == "element_shape") {
      inputs[i] = op.batch().element_shape(inputs[i], op.attr<DType>("element_dtype"));
    }
  }
  Values outputs = op.apply(inputs);
  if (gives_rows) outputs[0] = with_first_axes_swapped(outputs[0]);
  return outputs;
}

}  // namespace weft
