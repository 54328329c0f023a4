#include "distributed/task_placement.h"

#include <absl/container/flat_hash_map.h>
#include <farmhash.h>

#include <algorithm>
#include <numeric>

#include "core/dtypes.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"
#include "graph/state/resources.h"
#include "runtime/placement/colocation_hints.h"

namespace weft {
namespace {

// Sets of things that must share a task. The first elements stand for the tasks themselves.
class Groups {
 public:
  Groups(int task_count, std::size_t others)
      : task_count_(task_count), parent_(task_count + others) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  std::optional<int> task_of(int element) {
    const int found = root(element);
    return found < task_count_ ? std::optional(found) : std::nullopt;
  }

  // Says whether it could: two tasks stay apart.
  bool join(int a, int b) {
    const auto [low, high] = std::minmax({root(a), root(b)});
    if (high >= task_count_) parent_[high] = low;
    return high >= task_count_ || low == high;
  }

 private:
  int root(int element) {
    while (parent_[element] != element) element = parent_[element] = parent_[parent_[element]];
    return element;
  }

  int task_count_;
  std::vector<int> parent_;
};

bool is_resource(const Output& value) { return value.type().dtype == DType::resource; }

bool is_integer_arithmetic(const Node& node) {
  const auto fits = [](const TensorType& type) {
    return is_integer(type.dtype) || type.dtype == boolean;
  };
  return std::ranges::all_of(node.inputs, fits, &Output::type) &&
         std::ranges::all_of(node.outputs, fits);
}

// The input whose resource this output of a branch or loop passes on, or -1.
int forwarded_input(const Node& node, int output) {
  if (node.op->def.role == Role::loop) return output;
  const std::vector<FunctionRef> branches = producing_functions(node);
  const int parameter = forwarded_parameter(*branches[0], output);
  const auto agrees = [&](const FunctionRef& branch) {
    return forwarded_parameter(*branch, output) == parameter;
  };
  return parameter >= 0 && std::ranges::all_of(branches, agrees) ? parameter + 1 : -1;
}

}  // namespace

std::vector<FunctionRef> bodies_run_by(const Node& node) {
  std::vector<FunctionRef> bodies = producing_functions(node);
  if (node.op->def.role == Role::loop) bodies.push_back(node.attr<FunctionRef>("cond"));
  return bodies;
}

// A branch or loop runs on one task, its leader, which has its parameters and results. A resource
// of another task passes through it as a mere reference, and is used only at home.
class TaskPlacer::FunctionPlacer {
 public:
  FunctionPlacer(TaskPlacer& placer, const Function& function, bool leaders_follow_resources,
                 TaskPlacement& placement)
      : placer_(placer),
        tasks_(placer.tasks_),
        function_(function),
        leaders_follow_resources_(leaders_follow_resources),
        placement_(placement),
        groups_(tasks_.count(), function.nodes.size()) {}

  // `homes` has a task for each parameter of a body.
  void run(std::optional<int> leader, std::span<const int> homes) {
    for (std::size_t i = 0; i < homes.size(); ++i) {
      groups_.join(element(*function_.parameters[i]), *leader);
      owners_[Output{function_.parameters[i], 0}] = homes[i];
    }
    for (const Node& node : function_.nodes) join_with_handles(node);
    for (const Output& result : function_.results) {
      if (!leader || !is_handle(result.type().dtype)) continue;
      if (!groups_.join(owner_of(result), *leader) && !is_resource(result))
        refuse(*result.node, owner_of(result), *leader);
    }
    join_as_hinted();
    for (const Node& node : function_.nodes) {
      const std::optional<int> task = tasks_.requested_by(node.device);
      if (task && !placer_.scatter_seed_) groups_.join(element(node), *task);
    }
    for (const Node& node : function_.nodes) {
      groups_.join(element(node), unrequested_task(node, leader));
      placement_[&node] = *groups_.task_of(element(node));
    }
    for (const Node& node : function_.nodes) {
      if (runs_functions(node)) place_bodies(node);
    }
  }

 private:
  int element(const Node& node) const { return tasks_.count() + node.id; }
  int owner_of(const Output& handle) const {
    const auto found = owners_.find(handle);
    return found == owners_.end() ? element(*handle.node) : found->second;
  }

  [[noreturn]] void refuse(const Node& node, int a, int b) {
    throw blame(node, Error(Code::invalid_argument,
                            cat("needs state of both ", tasks_[*groups_.task_of(a)].name, " and ",
                                tasks_[*groups_.task_of(b)].name,
                                "; place the variables that one op uses on one task")));
  }

  void join_with_handles(const Node& node) {
    if (node.op->def.purity == Purity::names_resource)
      groups_.join(element(node), placer_.home_of(node));
    const bool is_leader = runs_functions(node);
    bool follows = leaders_follow_resources_;
    for (int i = 0; is_leader && i < std::ssize(node.outputs); ++i) {
      if (node.outputs[i].dtype != DType::resource) continue;
      const int input = forwarded_input(node, i);
      if (input >= 0) owners_[output_of(node, i)] = owner_of(node.inputs[input]);
      follows |= input < 0;
    }
    const auto may_be_elsewhere = [&](const Output& input) {
      return is_leader && is_resource(input) && groups_.task_of(owner_of(input));
    };
    for (const Output& input : node.inputs) {
      if (!is_handle(input.type().dtype) || may_be_elsewhere(input)) continue;
      if (!groups_.join(element(node), owner_of(input)))
        refuse(node, element(node), owner_of(input));
    }
    for (const Output& input : node.inputs) {
      if (follows && may_be_elsewhere(input)) groups_.join(element(node), owner_of(input));
    }
  }

  void join_as_hinted() {
    for (const auto& [node, other] : colocation_hints(function_))
      groups_.join(element(*node), element(*other));
  }

  int unrequested_task(const Node& node, std::optional<int> leader) const {
    // By name, so that a random op keeps its task, and so its place in its stream, in every step.
    // A body's counters and tests stay with it, since each hop would delay every iteration.
    const std::optional<std::uint64_t> seed = placer_.scatter_seed_;
    if (seed && !(leader && is_integer_arithmetic(node)))
      return static_cast<int>(util::Fingerprint64(cat(*seed, node.name)) % tasks_.count());
    // What computes nothing stays with its source, which saves a transfer.
    const bool is_idle = node.is("Identity") || node.is("NoOp") || node.op->def.reads_only_shapes;
    const Node* source = !node.inputs.empty()           ? node.inputs[0].node
                         : !node.control_inputs.empty() ? node.control_inputs[0]
                                                        : nullptr;
    if (is_idle && source && !is_plain_constant(*source)) return placement_.at(source);
    return leader.value_or(tasks_.usual());
  }

  void place_bodies(const Node& node) {
    const int leader = placement_.at(&node);
    std::vector<int> homes;
    for (const Output& input : std::span(node.inputs).subspan(selector_count(node)))
      homes.push_back(is_resource(input) ? *groups_.task_of(owner_of(input)) : leader);
    for (const FunctionRef& body : bodies_run_by(node))
      FunctionPlacer(placer_, *body, leaders_follow_resources_, placement_).run(leader, homes);
  }

  TaskPlacer& placer_;
  const Tasks& tasks_;
  const Function& function_;
  const bool leaders_follow_resources_;
  TaskPlacement& placement_;
  Groups groups_;
  // For a handle whose object may not be where its node is, the element that has the object.
  absl::flat_hash_map<Output, int> owners_;
};

TaskPlacement TaskPlacer::place(const Function& step) {
  TaskPlacement placement;
  try {
    FunctionPlacer(*this, step, false, placement).run({}, {});
  } catch (const Error&) {
    // A body that puts a handle in a list, or reads a list from a variable, ties its leader down.
    FunctionPlacer(*this, step, true, placement).run({}, {});
  }
  return placement;
}

int TaskPlacer::home_of(const Node& node) {
  // Scattered resources stay together, since a later step may have an op that takes several.
  const int usual =
      scatter_seed_ ? static_cast<int>(*scatter_seed_ % tasks_.count()) : tasks_.usual();
  const std::lock_guard lock(mutex_);
  return homes_.try_emplace(resource_name(node), tasks_.requested_by(node.device).value_or(usual))
      .first->second;
}

}  // namespace weft
