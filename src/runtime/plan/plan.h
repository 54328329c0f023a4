#pragma once

#include "graph/op/op_def.h"
#include "runtime/compile/segment.h"

namespace weft {

struct Plan;
class RepeatedLoop;

// What the executor runs in one go: a segment, or one node of any other kind.
struct Unit {
  static constexpr int control = -1;

  struct Edge {
    // `control` for an edge that only orders.
    int output;
    int unit;
    // The frame's slot that receives the tensor, and whether no later edge needs it.
    int slot = 0;
    bool is_last_use = false;
  };

  // A segment that unrolls loops is a `call`: where it declines, its one body runs instead.
  Role role = Role::compute;
  // Of a segment, its last node.
  const Node* node = nullptr;
  bool uses_variables = false;
  std::unique_ptr<Segment> segment;
  // A loop's condition and body, or the branches in the order of their selector's values.
  std::vector<Plan> bodies;
  // Of a loop that may be able to do without its bodies.
  std::shared_ptr<const RepeatedLoop> repeated;
  // Of a _Send or _Recv, and the task of its other half, if that is on another.
  int key = 0;
  std::optional<int> peer;
  // Where a _Recv puts its tensors, and a loop its variables. Null for host memory.
  DeviceMemory* memory = nullptr;

  // Its inputs are these slots of the frame. Edges fill them, except the constant ones.
  int first_slot = 0;
  int slot_count = 0;
  std::vector<std::pair<int, Tensor>> constants;
  std::vector<Edge> edges;
};

// A function as a dataflow graph of units.
struct Plan {
  // `function` has been through make_step_graph.
  Plan(FunctionRef step_function, Environment& environment, bool may_unroll = true);

  // The first unit gives the parameters, and the second takes the results.
  static constexpr int entry = 0, exit = 1;

  FunctionRef function;
  std::vector<Unit> units;
  // For each unit, how many edges lead to it.
  std::vector<int> pending;
  // The units after the first two that wait for nothing.
  std::vector<int> roots;
  int slot_count = 0;
  int key_count = 0;
};

}  // namespace weft
