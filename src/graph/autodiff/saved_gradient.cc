#include "graph/autodiff/saved_gradient.h"

#include <algorithm>

#include "graph/autodiff/paths.h"
#include "graph/build/builder.h"
#include "graph/build/function_copy.h"

namespace weft {
namespace {

template <class T>
const T* hint_of_kind(const Node& node, const char* name, AttrKind kind) {
  const Attr* hint = find_attr(node.attrs, name);
  return hint && kind_of(*hint) == kind ? &attr_as<T>(*hint) : nullptr;
}

}  // namespace

const Dims* saved_gradient_slots(const Node& node) {
  const auto* function = hint_of_kind<FunctionRef>(node, saved_gradient_hint, AttrKind::function);
  const auto* slots = hint_of_kind<Dims>(node, saved_gradient_slots_hint, AttrKind::integers);
  if (!node.is("IdentityN") || !function || !slots) return nullptr;
  const auto dtype_of_parameter = [](const Node* parameter) { return parameter->outputs[0].dtype; };
  const auto dtype_of_input = [](const Output& input) { return input.type().dtype; };
  const bool fits = slots->size() <= node.inputs.size() &&
                    std::ranges::equal((*function)->parameters, node.inputs, {}, dtype_of_parameter,
                                       dtype_of_input) &&
                    std::ranges::all_of(*slots, [&](std::int64_t slot) {
                      return slot < std::ssize((*function)->results);
                    });
  return fits ? slots : nullptr;
}

Values apply_saved_gradient(const Backward& op) {
  const Dims& slots = *saved_gradient_slots(op.node());
  Values arguments = op.ins();
  for (int i = 0; i < std::ssize(slots); ++i)
    arguments[i] = op.has_dy(i) ? op.dy(i) : call("ZerosLike", {op.in(i)});
  const Function& function = *op.node().attr<FunctionRef>(saved_gradient_hint);
  const Values results = inline_function(op.graph(), function, arguments).results;
  Values gradients;
  for (const std::int64_t slot : slots) gradients.push_back(slot < 0 ? Value() : results[slot]);
  return gradients;
}

const OpDef* gradient_owner(const Node& node) {
  const auto* name = hint_of_kind<std::string>(node, gradient_name_hint, AttrKind::string);
  // TensorFlow also names the gradients that it derives for calls.
  if (!name || *name == node.op_name || node.op->def.role != Role::compute) return &node.op->def;
  const Op* other = node.owner->graph ? node.owner->graph->registry.find(*name) : nullptr;
  const bool fits = other && other->def.role == Role::compute &&
                    other->schema.inputs.size() == node.inputs.size() &&
                    other->schema.outputs.size() == node.outputs.size();
  return fits ? &other->def : nullptr;
}

bool has_own_gradient(const Node& node) {
  return custom_gradient_of(node) || saved_gradient_slots(node) ||
         gradient_owner(node) != &node.op->def;
}

}  // namespace weft
