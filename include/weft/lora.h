#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/session.h"

#pragma GCC visibility push(default)
namespace weft {

struct LoRAOptions {
  std::int64_t rank = 8;
  // The update is multiplied by alpha / rank. By default, by 1.
  std::optional<double> alpha;
  // Whether all the variables that the graph has so far are frozen.
  bool freezes_others = true;
  // Of each A. By default, uniform within 1 / sqrt(its rows). Each B starts as zeros.
  Initializer initializer;
};

// Low-rank adaptation of a graph that was built or loaded: wherever it uses a chosen matrix W, it
// then uses W + A B. Values that were made before, and signatures, follow; prepared steps do not.
// Copies are handles to the same adapters.
class LoRA {
 public:
  struct Adapter {
    // W, which is [rows..., columns]. A constant becomes a variable.
    Variable weight;
    // [rows..., rank] and [rank, columns]. For "up.weight" or "up", these are called
    // "up.lora_A.weight" and "up.lora_B.weight".
    Variable a, b;
  };

  // Each of `names` is that of a variable or a constant of floats with two axes or more, or of a
  // node that multiplies by one. `*` stands for any text. A name that matches none is an error.
  // Add the optimiser afterwards.
  LoRA(Graph graph, const std::vector<std::string>& names, const LoRAOptions& options = {},
       Location where = here());

  const std::vector<Adapter>& adapters() const;
  // Every A and B.
  Variables variables() const;

  // Adapts the uses that have been added since, as by another call of the model.
  void extend(Location where = here()) const;
  // Adds each update to its W and zeroes B, all in one step. The graph computes what it did, and W
  // alone now does so too, as in a model without adapters.
  void merge(Session session, Location where = here()) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weft
#pragma GCC visibility pop
