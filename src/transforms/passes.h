#pragma once

// The passes that turn part of a graph into one step. Each gives a new function in one sweep, and
// leaves the bodies of branches and loops to its caller.

#include <functional>
#include <span>

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// How deeply calls, branches and loops may nest, and how many nodes a step may have in all.
inline constexpr int max_call_depth = 200;
inline constexpr std::size_t max_step_nodes = 4'000'000;

// The part of a function that computes `results` and `effects` from `parameters`.
struct Cutout {
  bool operator==(const Cutout&) const = default;

  std::vector<Output> parameters;
  std::vector<Output> results;
  std::vector<Node*> effects;
};

Cutout whole(const Function& function);

// The nodes that the cutout needs, in their order.
std::vector<const Node*> needed_nodes(const Cutout& cutout);

// Throws if inlining would take the step past `max_step_nodes`. It copies no node to find out.
void require_within_node_limit(const Cutout& cutout);

// Copies the cutout, with each call replaced by its function's nodes. `caller`, if any, lends its
// name and device to the nodes. `node_count` is the step's total so far. Calls that `stays` accepts
// are copied as they are.
std::shared_ptr<Function> inline_calls(const Cutout& cutout, const Node* caller,
                                       const Registry& registry, std::size_t& node_count,
                                       bool (*stays)(const Node& call) = nullptr);

// Whether `fuse_attention` would replace the call.
bool is_attention_call(const Node& node);
// Puts one op in place of each attention, and of each one's gradient. `prune` must follow.
std::shared_ptr<Function> fuse_attention(Function&& function, const Registry& registry);

// Throws unless `function` takes the dtypes of `arguments`, and gives those of `results` if any.
void check_call(const Function& function, std::span<const Output> arguments,
                const std::vector<TensorType>* results);

// Takes from branches and loops the outputs that no result or effect needs, and from loops the
// variables too. `prune` must follow.
void drop_unused_outputs(Function& function, const Registry& registry, std::size_t node_count);

// Drops the nodes that no result or effect needs.
std::shared_ptr<Function> prune(Function&& function);

// The nodes with these ids, in this order, in which each follows those that it depends on.
std::shared_ptr<Function> rearranged(Function&& function, std::span<const int> ids);

// Has the uses of variables that serve only work after a wait, as for a queue's next batch, come
// after it too. A step that is starved of input then holds no half of an update.
std::shared_ptr<Function> use_variables_late(Function&& function);

// Has the variables of its loops that grow by a concatenation do so without a copy of themselves.
std::shared_ptr<Function> move_growing_axes_first(std::shared_ptr<Function> function,
                                                  const Registry& registry);

// Runs one node. It may throw.
using Evaluator = std::function<Tensors(const Node& node, Tensors inputs)>;

// Folds constants, applies the algebraic rules and merges equal nodes. No result changes.
std::shared_ptr<Function> rewrite(Function&& function, const Registry& registry,
                                  const Evaluator& evaluate);

}  // namespace weft
