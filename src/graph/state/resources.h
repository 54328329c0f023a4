#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/object.h"

namespace weft {

struct Node;

// A session's variables, queues and tables, by name. Thread-safe.
class ResourceTable {
 public:
  using Factory = std::function<std::shared_ptr<Object>()>;

  ResourceTable();
  ~ResourceTable();

  // The handle of the resource called `name`, which `create` makes if there is none yet.
  Tensor find_or_create(const std::string& name, const Factory& create);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The name under which a node's resource is shared: from "container" and "shared_name", or the
// node's own name.
std::string resource_name(const Node& node);

}  // namespace weft
