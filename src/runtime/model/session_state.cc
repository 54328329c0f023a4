#include "runtime/model/session_state.h"

#include <mutex>
#include <set>

#include "core/tensors.h"
#include "graph/builder.h"

namespace weft {

Tensors handles_of(Session session, std::span<Node* const> nodes) {
  if (nodes.empty()) return {};
  Values fetches;
  for (Node* node : nodes) fetches.push_back(GraphAccess::value({node, 0}));
  return session.prepare({.fetches = fetches})();
}

Tensors snapshot_variables(const Tensors& handles) {
  std::set<const VariableState*> by_address;
  for (const Tensor& handle : handles) by_address.insert(&variable_behind(handle));
  std::vector<std::shared_lock<std::shared_mutex>> locks;
  for (const VariableState* variable : by_address) locks.emplace_back(variable->mutex);
  Tensors values;
  for (const Tensor& handle : handles) values.push_back(variable_behind(handle).value);
  return values;
}

void require_fit(const Node& node, std::string_view name, const Tensor& value) {
  const auto dtype = node.attr<DType>("dtype");
  const auto& shape = node.attr<Shape>("shape");
  if (value.dtype() == dtype && value.shape().compatible_with(shape)) return;
  throw Error(Code::invalid_argument,
              cat("the variable ", quote(name), " is ", dtype, shape, ", and cannot take ",
                  type_text(value)),
              node.name);
}

void store_variable(const Tensor& handle, Tensor value) {
  VariableState& variable = variable_behind(handle);
  const std::lock_guard lock(variable.mutex);
  std::swap(variable.value, value);
}

}  // namespace weft
