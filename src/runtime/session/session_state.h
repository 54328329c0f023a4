#pragma once

// A session's variables and tables, reached without adding a node to its graph.

#include <span>
#include <string>
#include <vector>

#include "graph/state/variable_state.h"
#include "runtime/environment/step_gate.h"
#include "weft/session.h"

namespace weft {

// The handle that each of these nodes, of any graph or function, gives in this session. The
// variables of its own graph are initialised first, as for any step.
Tensors handles_of(const Session& session, std::span<Node* const> nodes);

// The variable's value, which must not be written to. Throws if it has none.
Tensor value_behind(const Tensor& handle);
// A table's keys and values, or nothing if it has not been filled. Or what Queue::contents gives.
Tensors entries_behind(const Tensor& handle);
// Sets a variable to one tensor, which no caller may be able to write to, or fills a table or a
// queue with two.
void store_behind(const Tensor& handle, Tensors contents);

// While the result lives, no other thread is in the middle of a step of the session's that could
// see the next two halfway.
StepGate::Pause between_steps(const Session& session);
// The variables' values. Uninitialised ones are empty. They must not be written to.
Tensors snapshot_variables(const Tensors& handles);
// Each variable gives up its old value before `value_of` is called with its position. No caller may
// write to the results.
void store_variables(const Tensors& handles, const std::function<Tensor(std::size_t)>& value_of);
// A snapshot of all the graph's variables that have a value.
NamedTensors snapshot_by_name(const Session& session);

// Throws unless the variable whose handle `node` gives can take `value`.
void require_fit(const Node& node, std::string_view name, const TensorType& value);

}  // namespace weft
