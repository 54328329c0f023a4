#pragma once

// What the ops on variables share.

#include "ops/op_kit.h"

namespace weft {

// Throws unless a variable that holds `held`, which may be unknown, suits an op on `used`.
inline void require_variable_dtype(DType held, DType used) {
  require(held == used || held == DType::unknown, "the variable holds ", held, ", not ", used);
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
