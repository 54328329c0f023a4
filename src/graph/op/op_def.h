#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "program/ir/prim.h"
#include "weft/value.h"

namespace weft {

class Backward;
class Batching;
class Forward;
class HostCall;
class Inference;
class Lowering;

using Shapes = std::vector<Shape>;

// Ends a blocking op, from any thread, exactly once: with its outputs, or with an error.
using Completion = std::function<void(Tensors outputs, std::optional<Error> error)>;

enum class Purity {
  pure,            // Equal inputs give equal outputs, so it may be folded, merged or dropped.
  names_resource,  // Gives the same handle on every step of a session.
  reads_state,     // Such as reading a variable, or drawing random numbers.
  changes_state,
};

// Ops that the runtime itself carries out.
enum class Role {
  compute,
  parameter,  // _Arg
  call,       // Runs the function "f" on its inputs. It is inlined.
  branch,     // If: input 0 picks "then_branch" or "else_branch", which takes the other inputs.
  select,     // Case: input 0 picks one of "branches", or the last if it is out of range.
  loop,       // While: runs "body" for as long as "cond" holds.
  fork,       // Switch: input 1 picks the output for input 0; the other one is dead.
  join,       // Merge: gives its first live input and that input's index.
  trigger,    // ControlTrigger: runs even if its control inputs are dead.
  send,
  receive,
};

// All that weft knows of one op. Families of them are constant tables in src/ops/.
struct OpDef {
  // See graph/schema.h.
  std::string_view schema;

  // Checks the inputs, and gives the shape of each output. It runs as the graph is built, where
  // sizes may be `dynamic`, and again on the real shapes before `lower` or `host`, which therefore
  // need check nothing. It is called only if every input's rank and `const` input's value is known.
  Shapes (*shape)(Inference& op) = nullptr;
  // Stands in for `shape` when that is not so. Without it, the outputs' ranks are unknown.
  Shapes (*partial_shape)(Inference& op) = nullptr;

  // The gradient of each input. Values that are empty or left off the end stand for zeros.
  // An op with float inputs that has none says `no_gradient`.
  Values (*gradient)(const Backward& op) = nullptr;
  // For forward mode, the tangent of each output. Without it, they are derived from `gradient`.
  Values (*tangent)(const Forward& op) = nullptr;
  // For vmap, the outputs for a whole batch of inputs. Without it, the op runs in a loop.
  Values (*batch)(const Batching& op) = nullptr;

  // The outputs as primitives, for any device. They are cast to the outputs' dtypes, and must have
  // the shapes that `shape` gave.
  Prims (*lower)(Lowering& op) = nullptr;
  // The outputs, computed in host memory. An op that also has `lower` uses this only for strings
  // and variants, or when a `const` input is data, whose every value would otherwise compile anew.
  Tensors (*host)(HostCall& op) = nullptr;
  // For an op that may have to wait: returns at once, and calls `done` then or later.
  // If it throws, it must not call `done`.
  void (*start)(HostCall& op, Completion done) = nullptr;

  Purity purity = Purity::pure;
  Role role = Role::compute;
  // Gradients come in the output's shape, and the caller sums them to each input's.
  bool broadcasts = false;
  // The outputs depend on the inputs' shapes alone.
  bool reads_only_shapes = false;
};

Values no_gradient(const Backward& op);

// Shape rules that many ops share.
Shapes same_as_input(Inference& op);     // The first input's.
Shapes all_inputs_alike(Inference& op);  // Every input has the output's shape.
Shapes broadcast_inputs(Inference& op);
Shapes scalar_outputs(Inference& op);

}  // namespace weft
