#pragma once

#include <shared_mutex>
#include <string>

#include "core/object.h"
#include "graph/node.h"

namespace weft {

// The resource behind a variable's handle.
struct VariableState final : Object {
  static constexpr const char* kind_name = "a variable";

  VariableState(std::string variable_name, DType variable_dtype)
      : name(std::move(variable_name)), dtype(variable_dtype) {}
  const char* kind() const override { return kind_name; }

  // Throws FAILED_PRECONDITION if there is no value yet. The caller holds `mutex`.
  void require_initialized() const;
  // These lock `mutex` themselves.
  Tensor snapshot() const;
  void assign(Tensor replacement);
  // Keeps the tensor itself, which others may hold too if they never write to it.
  void share(Tensor replacement);

  const std::string name;
  const DType dtype;
  // Whoever locks several variables locks them in the order of their addresses.
  mutable std::shared_mutex mutex;
  // Empty until it is initialised. It changes in place only while no snapshot shares it.
  Tensor value;
};

}  // namespace weft
