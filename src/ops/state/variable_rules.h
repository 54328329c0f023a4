#pragma once

// What the ops on variables share.

#include "graph/state/variable_state.h"
#include "ops/op_kit.h"

namespace weft {

// Throws unless a variable that holds `held`, which may be unknown, suits an op on `used`.
inline void require_variable_dtype(DType held, DType used) {
  require(held == used || held == DType::unknown, "the variable holds ", held, ", not ", used);
}

// For a host op that holds the variable's lock: its value, to be changed in place. `checked` is the
// shape that the op's rule saw, before the lock was taken.
inline const Tensor& writable_value(VariableState& variable, const Shape& checked) {
  variable.require_initialized();
  Tensor& value = variable.value.to_change();
  if (value.shape() != checked)
    fail(Code::aborted, "another step changed the shape of ", quote(variable.name));
  if (!is_unique(value)) value = value.clone();
  return value;
}

// An op that changes variables and has no output.
constexpr OpDef variable_update(std::string_view schema, Shapes (*check_inputs)(Inference&),
                                Prims (*lower)(Lowering&)) {
  return {
      .schema = schema,
      .shape = check_inputs,
      .gradient = no_gradient,
      .lower = lower,
      .purity = Purity::changes_state,
  };
}

}  // namespace weft
