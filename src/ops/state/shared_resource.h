#pragma once

#include <memory>

#include "graph/op/host_call.h"
#include "graph/state/resources.h"

namespace weft {

// The handle of the table or queue that a node names, which is made on first use. Every node that
// shares it must describe it alike.
template <class Resource, class Spec>
Tensor shared_resource(HostCall& op, const Spec& spec) {
  // As in TensorFlow, resources of different kinds may have the same name.
  const std::string key = cat(Resource::kind_name, ' ', resource_name(op.node()));
  Tensor handle = op.resources().find_or_create(
      key, [&] { return std::make_shared<Resource>(op.node().name, spec); });
  require(object_as<Resource>(handle).spec() == spec, "shares ", Resource::kind_name,
          " with a node that gives it other attributes");
  return handle;
}

}  // namespace weft
