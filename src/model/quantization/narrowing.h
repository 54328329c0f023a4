#pragma once

// Rounds the matrices of a model that has just been opened, in its own graph.

#include "model/quantization/weights.h"
#include "weft/model.h"

namespace weft::quantization {

// Another format's file can say that a weight was narrowed by weft, whose products round their
// inputs too. These are the constants of bf16, and the quantised matrices, that it says so of.
using Marks = std::set<const Node*>;

struct Narrowing {
  // Without one, only the products by what is marked or quantised already change.
  std::optional<WeightFormat> format;
  std::vector<NamedTensors> calibration;
  bool keeps_variables = false;
  Marks marks;
};

struct Narrowed {
  // Those that it rounded. Their floats are gone.
  std::vector<Weight> weights;
  // How many other float weights are multiplied by.
  int64_t others = 0;
};

Narrowed narrow(const Model& model, const Narrowing& narrowing);

// What the weight took, and what it takes.
int64_t wide_bytes(const Weight& weight);
int64_t narrow_bytes(const Weight& weight);

}  // namespace weft::quantization
