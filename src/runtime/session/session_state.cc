#include "runtime/session/session_state.h"

#include <array>
#include <map>
#include <mutex>
#include <set>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/build/builder.h"
#include "ops/state/queue.h"
#include "ops/state/table.h"
#include "runtime/environment/host_op.h"
#include "runtime/session/session_access.h"

namespace weft {
namespace {

VariableState& variable_behind(const Tensor& handle) { return object_as<VariableState>(handle); }

const RemoteResource* remote_behind(const Tensor& handle) {
  return dynamic_cast<const RemoteResource*>(object_of(handle).get());
}

Queue* queue_behind(const Tensor& handle) { return dynamic_cast<Queue*>(object_of(handle).get()); }

Tensors snapshot_remote_variables(const Tensors& handles) {
  std::vector<const Node*> nodes;
  for (const Tensor& handle : handles) nodes.push_back(&remote_behind(handle)->node);
  const Tensors contents = remote_behind(handles[0])->master.read(nodes);
  Tensors values;
  for (std::size_t i = 0; i < nodes.size(); ++i) values.push_back(contents[2 * i]);
  return values;
}

}  // namespace

Tensors handles_of(const Session& session, std::span<Node* const> nodes) {
  Environment& environment = environment_of(session);
  Tensors handles;
  for (const Node* node : nodes) {
    Master* const master = environment.master.get();
    handles.push_back(
        master ? make_handle(DType::resource, std::make_shared<RemoteResource>(*master, *node))
               : run_on_host(*node, {}, environment, {})[0]);
  }
  return handles;
}

Tensor value_behind(const Tensor& handle) {
  const RemoteResource* remote = remote_behind(handle);
  if (!remote) return variable_behind(handle).snapshot();
  VariableState copy(resource_name(remote->node), remote->node.attr<DType>("dtype"));
  copy.value.replace(snapshot_remote_variables({handle})[0]);
  return copy.snapshot();
}

Tensors entries_behind(const Tensor& handle) {
  if (const RemoteResource* remote = remote_behind(handle)) {
    const Tensors entries = remote->master.read(std::array{&remote->node});
    return entries[0] ? entries : Tensors();
  }
  if (const Queue* queue = queue_behind(handle)) return queue->contents();
  const auto& table = object_as<Table>(handle);
  if (!table.is_filled()) return {};
  const auto [keys, values] = table.entries();
  return {keys, values};
}

void store_behind(const Tensor& handle, Tensors contents) {
  if (const RemoteResource* remote = remote_behind(handle))
    return remote->master.write(remote->node, std::move(contents));
  if (contents.size() == 1) return variable_behind(handle).share(std::move(contents[0]));
  if (Queue* queue = queue_behind(handle)) return queue->set_contents(contents[0], contents[1]);
  object_as<Table>(handle).fill(contents[0], contents[1]);
}

StepGate::Pause between_steps(const Session& session) {
  Environment& environment = environment_of(session);
  return {environment.gate, [&environment](bool holds) {
            return environment.master ? environment.master->hold_waiting_steps(holds)
                                      : environment.waiting_steps.hold(holds);
          }};
}

Tensors snapshot_variables(const Tensors& handles) {
  if (!handles.empty() && remote_behind(handles[0])) return snapshot_remote_variables(handles);
  std::set<const VariableState*> by_address;
  for (const Tensor& handle : handles) by_address.insert(&variable_behind(handle));
  std::vector<std::shared_lock<VariableMutex>> locks;
  for (const VariableState* variable : by_address) locks.emplace_back(variable->mutex);
  Tensors values;
  for (const Tensor& handle : handles) values.push_back(variable_behind(handle).value.shared());
  return values;
}

void store_variables(const Tensors& handles, const std::function<Tensor(std::size_t)>& value_of) {
  std::map<VariableState*, std::size_t> by_address;
  for (std::size_t i = 0; i < handles.size(); ++i) {
    if (remote_behind(handles[i])) {
      store_behind(handles[i], {value_of(i)});
    } else {
      by_address[&variable_behind(handles[i])] = i;
    }
  }
  std::vector<std::unique_lock<VariableMutex>> locks;
  for (const auto& [variable, position] : by_address) locks.emplace_back(variable->mutex);
  for (const auto& [variable, position] : by_address) {
    variable->value.replace({});
    Tensor value = value_of(position);
    require(value.dtype() == variable->dtype, "cannot assign ", value.dtype(), " to the variable ",
            quote(variable->name), " of ", variable->dtype);
    variable->value.replace(std::move(value));
  }
}

NamedTensors snapshot_by_name(const Session& session) {
  const std::vector<VariableRecord>& records = GraphAccess::state(session.graph()).variables;
  std::vector<Node*> nodes;
  for (const VariableRecord& record : records) nodes.push_back(record.handle);
  const Tensors handles = handles_of(session, nodes);
  const auto pause = between_steps(session);
  const Tensors values = snapshot_variables(handles);
  NamedTensors named;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (values[i] && !is_handle(values[i].dtype())) named[records[i].name] = values[i];
  }
  return named;
}

void require_fit(const Node& node, std::string_view name, const TensorType& value) {
  const auto dtype = node.attr<DType>("dtype");
  const auto& shape = node.attr<Shape>("shape");
  if (value.dtype == dtype && value.shape.compatible_with(shape)) return;
  throw Error(Code::invalid_argument,
              cat("the variable ", quote(name), " is ", dtype, shape, ", and cannot take ",
                  value.dtype, value.shape),
              node.name);
}

}  // namespace weft
