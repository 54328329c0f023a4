#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph.h"

// Declared here so that it is not exported.
namespace weft {
class LayerCall;
}

#pragma GCC visibility push(default)
namespace weft {

enum class Mode { training, inference };

// For VariableOptions::layer_number.
std::uint64_t next_layer_number();

// What all layers have in common, through which <weft/module.h> names, lists and freezes them.
class Layer {
 protected:
  Layer() = default;

 private:
  friend class Members;
  friend class LayerCall;

  struct Owned {
    Variable variable;
    // False for statistics, which no thawing makes trainable.
    bool is_learned;
    // Whether it is [window..., in, out], where PyTorch has [out, in, window...].
    bool is_kernel;
  };

  std::uint64_t number_ = next_layer_number();
  // Like a Variable's own flag, these can be set through a constant reference.
  mutable std::vector<Owned> owned_;
  // Its place in a module, such as "blocks.0.norm".
  mutable std::optional<std::string> path_;
  mutable bool is_frozen_ = false;
};

}  // namespace weft
#pragma GCC visibility pop
