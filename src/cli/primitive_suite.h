#pragma once

#include <functional>

#include "program/ir/prim.h"

namespace weft::cli {

struct PrimitiveCase {
  std::string name;
  Tensors inputs;
  std::function<Prim(const Prims& inputs)> build;
  // Whether a device must refuse these inputs.
  bool must_fail = false;
};

// Small programs that together have every primitive that a plug-in is offered, with odd sizes,
// strided views, and runs that a device may fuse.
std::vector<PrimitiveCase> primitive_suite();

}  // namespace weft::cli
