#include "graph/state/resources.h"

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "graph/ir/node.h"

namespace weft {

struct ResourceTable::State {
  std::mutex mutex;
  absl::flat_hash_map<std::string, Tensor> handles;
};

ResourceTable::ResourceTable() : state_(std::make_unique<State>()) {}
ResourceTable::~ResourceTable() = default;

Tensor ResourceTable::find_or_create(const std::string& name, const Factory& create) {
  const std::lock_guard lock(state_->mutex);
  Tensor& handle = state_->handles[name];
  if (!handle) handle = make_handle(DType::resource, create());
  return handle;
}

std::string resource_name(const Node& node) {
  const auto text = [&](std::string_view name) {
    const Attr* attr = find_attr(node.attrs, name);
    return attr ? attr_as<std::string>(*attr) : std::string();
  };
  const std::string container = text("container");
  const std::string shared = text("shared_name");
  // TensorFlow 2 marks a resource that nothing else may share with this one name.
  const bool is_private = shared.empty() || shared == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  return (container.empty() ? "" : container + "//") + (is_private ? node.name : shared);
}

}  // namespace weft
