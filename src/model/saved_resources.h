#pragma once

#include <string>
#include <vector>

#include "model/excerpt.h"

namespace weft {

// A variable or a table of an excerpt, and what it holds now.
struct SavedResource {
  Node* handle = nullptr;
  std::string name;
  // A variable's value; or a table's keys and values.
  Tensors contents;
  bool trainable = false;
  // Whether functions reach it by its shared name, and not through `handle`.
  bool is_named_in_functions = false;

  bool is_variable() const { return handle->is("VarHandleOp"); }
};

// Gives `excerpt` a handle for those that only its functions name. Throws if a variable has no
// value, or a table is not filled and the excerpt does not fill it.
std::vector<SavedResource> resources_of(const Excerpt& excerpt, const Session& session);

// The same for any graph, and with those that have no contents yet.
std::vector<SavedResource> held_resources(const Graph& graph, const Session& session);

}  // namespace weft
