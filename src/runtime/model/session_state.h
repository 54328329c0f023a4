#pragma once

// A session's variables and tables, reached without adding a node to its graph.

#include <span>
#include <string>
#include <vector>

#include "graph/variable_state.h"
#include "weft/session.h"

namespace weft {

// The handle that each of these nodes, of any graph or function, gives in this session. The
// variables of its own graph are initialised first, as for any step.
Tensors handles_of(const Session& session, std::span<Node* const> nodes);

// The variable's value, which must not be written to. Throws if it has none.
Tensor value_behind(const Tensor& handle);
// A table's keys and values, or nothing if it has not been filled.
Tensors entries_behind(const Tensor& handle);
// Sets a variable to one tensor, which no caller may be able to write to, or fills a table with
// two.
void store_behind(const Tensor& handle, Tensors contents);

// The variables' values at one instant, whatever steps are running. Uninitialised ones are empty.
// They must not be written to. On a cluster, each task has an instant of its own.
Tensors snapshot_variables(const Tensors& handles);
// Sets variables at one instant, but for those on a cluster. No caller may write to the values.
void store_variables(const Tensors& handles, Tensors values);
// A snapshot of all the graph's variables that have a value.
NamedTensors snapshot_by_name(const Session& session);

// Throws unless the variable whose handle `node` gives can take `value`.
void require_fit(const Node& node, std::string_view name, const Tensor& value);

}  // namespace weft
