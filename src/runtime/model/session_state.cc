#include "runtime/model/session_state.h"

#include <mutex>
#include <set>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/builder.h"
#include "runtime/host_op.h"
#include "runtime/session_access.h"

namespace weft {

Tensors handles_of(const Session& session, std::span<Node* const> nodes) {
  Environment& environment = environment_of(session);
  Tensors handles;
  for (const Node* node : nodes) handles.push_back(run_on_host(*node, {}, environment, {})[0]);
  return handles;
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

NamedTensors snapshot_by_name(const Session& session) {
  const std::vector<VariableRecord>& records = GraphAccess::state(session.graph()).variables;
  std::vector<Node*> nodes;
  for (const VariableRecord& record : records) nodes.push_back(record.handle);
  const Tensors values = snapshot_variables(handles_of(session, nodes));
  NamedTensors named;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (values[i] && !is_handle(values[i].dtype())) named[records[i].name] = values[i];
  }
  return named;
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

}  // namespace weft
