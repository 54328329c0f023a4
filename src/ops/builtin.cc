#include "ops/builtin.h"

#include "graph/build/builder.h"

namespace weft {

std::span<const OpDef> intrinsic_ops();
// Each folder lists its own families, in its families.cc.
void add_array_ops(Registry& registry);
void add_control_ops(Registry& registry);
void add_files_ops(Registry& registry);
void add_image_ops(Registry& registry);
void add_io_ops(Registry& registry);
void add_linalg_ops(Registry& registry);
void add_math_ops(Registry& registry);
void add_nn_ops(Registry& registry);
void add_random_ops(Registry& registry);
void add_sparse_ops(Registry& registry);
void add_spectral_ops(Registry& registry);
void add_state_ops(Registry& registry);
void add_strings_ops(Registry& registry);

namespace {

struct BuiltinRegistry : Registry {
  BuiltinRegistry() {
    add(intrinsic_ops());
    add_array_ops(*this);
    add_control_ops(*this);
    add_files_ops(*this);
    add_image_ops(*this);
    add_io_ops(*this);
    add_linalg_ops(*this);
    add_math_ops(*this);
    add_nn_ops(*this);
    add_random_ops(*this);
    add_sparse_ops(*this);
    add_spectral_ops(*this);
    add_state_ops(*this);
    add_strings_ops(*this);
  }
};

}  // namespace

const Registry& builtin_ops() {
  static const BuiltinRegistry registry;
  return registry;
}

Graph::Graph(GraphOptions options) : state_(std::make_shared<GraphState>(builtin_ops(), options)) {}

}  // namespace weft
