#include <algorithm>
#include <map>
#include <set>

#include "core/dtypes.h"
#include "core/text.h"
#include "distributed/tasks.h"
#include "distributed/training/sharding.h"
#include "graph/build/builder.h"
#include "graph/ir/device_name.h"
#include "weft/parameter_servers.h"

namespace weft {
namespace {

// A variable and its optimiser's state.
struct Family {
  std::vector<const VariableRecord*> members;
  std::int64_t bytes = 0;
  std::string task;
};

std::int64_t bytes_of(const VariableRecord& record) {
  const Variable variable = GraphAccess::variable(record);
  const bool has_size = variable.shape().is_static() && is_bytes(variable.dtype());
  return has_size ? variable.shape().count() * std::int64_t(size_of(variable.dtype())) : 1;
}

// The start of `name`, if that is "SCOPE/" or, as in an optimiser's later calls, such as
// "SCOPE_1/".
std::optional<std::string> numbered_scope(const std::string& name, const std::string& scope) {
  if (!name.starts_with(scope)) return std::nullopt;
  const std::size_t end = name.find_first_not_of("_0123456789", scope.size());
  if (end == std::string::npos || name[end] != '/') return std::nullopt;
  return name.substr(0, end + 1);
}

class VariablePlacer {
 public:
  explicit VariablePlacer(GraphState& graph) : graph_(graph) {
    for (const VariableRecord& record : graph.variables) {
      Family& family = families_[family_name(record)];
      family.members.push_back(&record);
      family.bytes += bytes_of(record);
      if (family.task.empty()) family.task = task_of(*record.handle);
    }
  }

  void run(int servers) {
    choose_tasks(servers);
    for (const auto& [name, family] : families_) {
      for (const VariableRecord* record : family.members) {
        if (task_of(*record->handle).empty()) record->handle->device = family.task;
        if (record->initializer) bring_inputs(*record->initializer, record->name + '/');
      }
    }
    for (Node& node : graph_.main.nodes) {
      const bool assigns =
          node.op_name.starts_with("Assign") && node.op_name.ends_with("VariableOp");
      if (!assigns && !node.op_name.starts_with("ResourceScatter")) continue;
      for (const std::string& scope : optimizer_scopes_) {
        if (const std::optional<std::string> own = numbered_scope(node.name, scope))
          bring_inputs(node, *own);
      }
    }
  }

 private:
  // An optimiser calls its state "SCOPE/VARIABLE/WHAT".
  std::string family_name(const VariableRecord& record) {
    const std::string& name = record.name;
    const std::size_t end = name.rfind('/');
    if (record.trainable || end == std::string::npos) return name;
    for (std::size_t slash = name.find('/'); slash < end; slash = name.find('/', slash + 1)) {
      const auto owner = families_.find(name.substr(slash + 1, end - slash - 1));
      if (owner == families_.end() || !owner->second.members[0]->trainable) continue;
      optimizer_scopes_.insert(name.substr(0, slash));
      return owner->first;
    }
    return name;
  }

  // The largest first, each to the server that holds least.
  void choose_tasks(int servers) {
    std::map<std::string, std::int64_t> loads;
    for (int i = 0; i < servers; ++i) loads[task_name("ps", i)] = 0;
    std::vector<Family*> unplaced;
    for (auto& [name, family] : families_) {
      if (family.task.empty()) unplaced.push_back(&family);
      if (loads.contains(family.task)) loads[family.task] += family.bytes;
    }
    std::ranges::stable_sort(unplaced, std::greater(), &Family::bytes);
    for (Family* family : unplaced) {
      auto& [task, load] = *std::ranges::min_element(loads, {}, [](auto& on) { return on.second; });
      family->task = task;
      load += family->bytes;
    }
  }

  // Moves the tensors that an assignment is computed from within `scope` to its variable's task.
  static void bring_inputs(const Node& assignment, const std::string& scope) {
    if (assignment.inputs.size() < 2) return;
    const std::string task = task_of(*assignment.inputs[0].node);
    std::vector<Output> pending(assignment.inputs.begin() + 1, assignment.inputs.end());
    while (!task.empty() && !pending.empty()) {
      const Output value = pending.back();
      pending.pop_back();
      Node& node = *value.node;
      const bool is_scalar = value.type().shape.rank() == 0;
      if (is_scalar || !node.name.starts_with(scope) || !task_of(node).empty()) continue;
      node.device = task;
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
  }

  GraphState& graph_;
  std::map<std::string, Family> families_;
  std::set<std::string> optimizer_scopes_;
};

}  // namespace

std::string task_of(const Node& node) {
  const std::optional<DeviceName> device = DeviceName::parse(node.device);
  if (!device || (!device->job && !device->task)) return {};
  return to_string(DeviceName{.job = device->job, .task = device->task});
}

void place_on_parameter_servers(const Graph& graph, int servers) {
  require(servers >= 1, "there must be at least one parameter server, got ", servers);
  VariablePlacer(GraphAccess::state(graph)).run(servers);
}

}  // namespace weft
