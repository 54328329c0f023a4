#include "distributed/task_partition.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "graph/build/builder.h"
#include "graph/op/function_signature.h"
#include "runtime/environment/remote.h"
#include "runtime/lower/conditions.h"
#include "runtime/placement/router.h"

namespace weft {
namespace {

constexpr int control = Router::control;

struct Context {
  const TaskPlacement& placement;
  const Registry& registry;
  // Keys are unique in the whole step.
  std::int64_t key_count = 0;
};

// A _Recv that is in its task's function already, and its _Send, which may still gain inputs.
struct Transfer {
  // Gives the value as the receiver has it.
  Output carry(Output value) { return {receive, Router::carry(value, send, *receive)}; }

  int from;
  Node send;
  Node* receive;
};

class Partitioner {
 public:
  // Only a body has a leader.
  Partitioner(Context& context, const Function& function, std::optional<int> leader)
      : context_(context),
        function_(function),
        leader_(leader),
        conditions_(find_conditions(function)) {
    if (leader) {
      for (Node* parameter : function.parameters)
        part(*leader).parameters.push_back(copy_of(*parameter, *leader));
    }
    for (const Node& node : function.nodes) add(node);
    for (int i = 0; i < std::ssize(function.results); ++i) {
      const int task = leader.value_or(task_of(*function.results[i].node));
      part(task).results.push_back(on_task(function.results[i], task));
      parts[task].fetches.push_back(i);
    }
    add_sends();
    if (leader) report_to_leader();
  }

  std::map<int, TaskGraph> parts;

 private:
  int task_of(const Node& node) const { return context_.placement.at(&node); }
  bool is_copied(const Node& node) const {
    return is_plain_constant(node) || (node.is("_Arg") && !leader_);
  }

  Function& part(int task) {
    Function& function = *parts[task].function;
    if (function.name.empty()) function.name = function_.name;
    return function;
  }

  void add(const Node& original) {
    const int task = task_of(original);
    int& level = levels_.emplace_back(0);
    if (is_copied(original) || original.is("_Arg")) return;
    Node node = original;
    Router::reroute(node, [&](Output value) {
      const bool crosses = !is_copied(*value.node) && task_of(*value.node) != task;
      level = std::max(level, levels_[value.node->id] + crosses);
      return on_task(value, task);
    });
    if (runs_functions(node)) partition_bodies(node, task);
    copies_[{&original, task}] = part(task).add(std::move(node));
  }

  // Nodes without inputs are copied when they are first needed.
  Node* copy_of(const Node& node, int task) {
    Node*& copy = copies_[{&node, task}];
    if (copy) return copy;
    copy = part(task).add(node);
    if (node.is("_Arg") && !leader_) {
      const auto& all = function_.parameters;
      parts[task].feeds.push_back(static_cast<int>(std::ranges::find(all, &node) - all.begin()));
      part(task).parameters.push_back(copy);
    }
    return copy;
  }

  Output on_task(Output value, int task) {
    const Node& source = *value.node;
    const int from = is_copied(source) ? task : task_of(source);
    const Output local{copy_of(source, from), value.index};
    if (from == task) return local;
    return router_.at(task, value, [&] {
      // Values of one level cannot depend on each other by way of another task, and those of one
      // condition wait for the same queues, and are dead or alive together.
      const bool is_side = source.op->def.role == Role::fork && value.index != control;
      Transfer*& transfer = batches_[{from, task, levels_[source.id], conditions_[source.id],
                                      is_side ? value : Output(), stage_of(source)}];
      if (!transfer) transfer = &add_transfer(source.name, from, task);
      return transfer->carry(local);
    });
  }

  Transfer& add_transfer(const std::string& name, int from, int to) {
    auto [send, receive] = router_.new_pair(name);
    set_attr(send.attrs, peer_hint, std::int64_t{to});
    set_attr(receive.attrs, peer_hint, std::int64_t{from});
    return transfers_.emplace_back(
        Transfer{from, std::move(send), part(to).add(std::move(receive))});
  }

  void add_sends() {
    for (Transfer& transfer : transfers_) {
      Router::close(transfer.send, *transfer.receive);
      part(transfer.from).add(std::move(transfer.send));
    }
    transfers_.clear();
  }

  // A body has ended only when its effects have. All else leads to a result, which the leader
  // awaits.
  void report_to_leader() {
    std::set<int> with_effects;
    for (const Node* effect : function_.effects) with_effects.insert(task_of(*effect));
    for (auto& [task, graph] : parts) {
      if (task == *leader_ || !with_effects.contains(task)) continue;
      Transfer& report = add_transfer(function_.name, task, *leader_);
      for (Node& node : graph.function->nodes) report.carry({&node, control});
    }
    add_sends();
  }

  void share_predicate(int follower) {
    Transfer& transfer = add_transfer(function_.name, *leader_, follower);
    part(follower).results = {transfer.carry(part(*leader_).results[0])};
    add_sends();
  }

  // `node` is the leader's copy, whose inputs are the leader's.
  void partition_bodies(Node& node, int leader) {
    std::map<const Function*, Partitioner> bodies;
    std::set<int> followers;
    for (const FunctionRef& body : bodies_run_by(node)) {
      const Partitioner& cut =
          bodies.try_emplace(body.get(), context_, *body, leader).first->second;
      for (const auto& [task, graph] : cut.parts) followers.insert(task);
    }
    followers.erase(leader);
    const auto give_parts = [&](Node& copy, int task) {
      const auto part_of = [&](const FunctionRef& body) -> FunctionRef {
        return bodies.at(body.get()).parts[task].function;
      };
      for (auto& [name, attr] : copy.attrs) {
        if (name.starts_with('_')) continue;
        if (kind_of(attr) == AttrKind::function) {
          attr = make_attr(part_of(attr_as<FunctionRef>(attr)));
        } else if (kind_of(attr) == AttrKind::functions) {
          auto branches = attr_as<std::vector<FunctionRef>>(attr);
          for (FunctionRef& branch : branches) branch = part_of(branch);
          attr = make_attr(std::move(branches));
        }
      }
    };
    const std::vector<Node*> awaited =
        followers.empty() ? std::vector<Node*>() : sources_of(node, leader);
    for (const int task : followers) {
      if (node.op->def.role == Role::loop)
        bodies.at(node.attr<FunctionRef>("cond").get()).share_predicate(task);
      Node follower = follower_of(node, add_transfer(node.name, leader, task), awaited);
      give_parts(follower, task);
      part(task).add(std::move(follower));
    }
    give_parts(node, leader);
  }

  // Nodes that have all ended, and are all alive, just when this one can run.
  std::vector<Node*> sources_of(const Node& node, int task) {
    std::vector<Node*> sources = node.control_inputs;
    for (const Output& input : node.inputs) {
      sources.push_back(input.node);
      if (input.node->op->def.role != Role::fork) continue;
      sources.back() = part(task).add({.name = input.name(),
                                       .op_name = "Identity",
                                       .inputs = {input},
                                       .attrs = {{"T", input.type().dtype}},
                                       .op = &context_.registry.get("Identity"),
                                       .outputs = {input.type()}});
    }
    return sources;
  }

  static Node follower_of(const Node& node, Transfer& start, const std::vector<Node*>& awaited) {
    start.send.control_inputs = awaited;
    Node follower{.name = node.name,
                  .op_name = node.op_name,
                  .control_inputs = {start.receive},
                  .attrs = node.attrs,
                  .op = node.op};
    if (selector_count(node) > 0) follower.inputs = {start.carry(node.inputs[0])};
    for (auto& [name, attr] : follower.attrs) {
      if (kind_of(attr) == AttrKind::dtypes || kind_of(attr) == AttrKind::shapes) attr = Dims();
    }
    return follower;
  }

  Context& context_;
  const Function& function_;
  const std::optional<int> leader_;
  // By node: see `find_conditions`, and the most tasks that a path to the node has crossed.
  const std::vector<int> conditions_;
  std::vector<int> levels_;
  absl::flat_hash_map<std::pair<const Node*, int>, Node*> copies_;
  Router router_{context_.registry, context_.key_count};
  std::deque<Transfer> transfers_;
  absl::flat_hash_map<std::tuple<int, int, int, int, Output, std::int64_t>, Transfer*> batches_;
};

}  // namespace

std::map<int, TaskGraph> partition_by_task(const Function& step, const TaskPlacement& placement,
                                           const Registry& registry) {
  Context context{placement, registry};
  return Partitioner(context, step, std::nullopt).parts;
}

}  // namespace weft
