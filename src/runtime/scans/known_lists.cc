#include "runtime/scans/known_lists.h"

#include "graph/op/function_signature.h"

namespace weft {
namespace {

bool asks_of_list(const Node& node) {
  return node.is("TensorListLength") || node.is("TensorListElementShape");
}

}  // namespace

std::vector<const Node*> users_through_identities(Output value, const Users& users) {
  std::vector<const Node*> all;
  for (std::vector<Output> copies{value}; !copies.empty();) {
    const auto found = users.find(copies.back());
    copies.pop_back();
    if (found == users.end()) continue;
    for (const Node* user : found->second)
      user && user->is("Identity") ? copies.push_back(output_of(*user)) : all.push_back(user);
  }
  return all;
}

const ListContent* KnownLists::find(Output list) const {
  const auto found = lists_.find(through_identities(list));
  return found == lists_.end() ? nullptr : &found->second;
}

bool KnownLists::add(const Node& node) {
  using Kind = ListContent::Kind;
  const Output made = output_of(node);
  if (node.is("TensorListFromTensor")) {
    const auto shape = outside_tensor(node.inputs[1]);
    const Output rows = node.inputs[0];
    if (shape) add(made, {Kind::rows, rows.type().dtype, {rows, true}, *shape, rows});
    return shape && node.owner == &outermost_;
  }
  if (node.is("TensorListReserve") || node.is("EmptyTensorList")) {
    const auto shape = outside_tensor(node.inputs[0]);
    const auto size = outside(node.inputs[1]);
    if (!shape || !size) return false;
    add(made, {node.is("EmptyTensorList") ? Kind::empty : Kind::unset,
               node.attr<DType>("element_dtype"), *size, *shape});
    return true;
  }
  const ListContent* const known = node.inputs.size() == 1 ? find(node.inputs[0]) : nullptr;
  if (!known || known->kind == Kind::empty) return false;
  ListContent list = *known;
  if (node.is("ZerosLike") && list.kind != Kind::copies) {
    list.counts_from = {};
    if (list.kind == Kind::rows) list.kind = Kind::zeros;
    add(made, list);
    return true;
  }
  if (node.is("TensorListLength")) {
    extents_[made] = list.size;
  } else if (node.is("TensorListElementShape")) {
    alias(made, list.element_shape);
  }
  return asks_of_list(node);
}

std::optional<Extent> KnownLists::outside(Output value) const {
  for (;;) {
    const Output source = through_identities(value);
    const auto found = extents_.find(source);
    if (found == extents_.end()) {
      if (value.node->owner == &outermost_) return Extent{value};
      return constant_value(source) ? std::optional(Extent{source}) : std::nullopt;
    }
    if (found->second.counts_rows || found->second.value == source) return found->second;
    value = found->second.value;
  }
}

bool KnownLists::is_about_list(Output value) const {
  for (;;) {
    const Output source = through_identities(value);
    const auto found = extents_.find(source);
    if (found == extents_.end() || found->second.value == source) return false;
    if (asks_of_list(*source.node)) return true;
    value = found->second.value;
  }
}

std::optional<Output> KnownLists::outside_tensor(Output value) const {
  const std::optional<Extent> found = outside(value);
  return found && !found->counts_rows ? std::optional(found->value) : std::nullopt;
}

}  // namespace weft
