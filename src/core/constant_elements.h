#pragma once

#include "core/stored_value.h"

namespace weft {

// The elements of a graph's constant. Unlike an ordinary look, this does not hold them in place.
inline Tensor elements_of(const Tensor& constant) {
  const StoredValue* stored = stored_value(constant);
  return stored ? stored->shared() : constant;
}

}  // namespace weft
