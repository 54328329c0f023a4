#pragma once

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace weft::test {

namespace fs = std::filesystem;
using Catch::Contains;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

inline Floats floats(const Tensor& tensor) {
  return {tensor.data<float>().begin(), tensor.data<float>().end()};
}

// y = x * scale + shift, where scale is [2, 3] and shift, which is not trained, is 10.
struct Affine {
  Graph graph;
  Value x = graph.input("x", f32, {2});
  Variable scale = graph.variable("scale", Tensor::of(Floats{2, 3}));
  Variable shift = graph.variable("shift", {}, init::constant(10), {.trainable = false});
  Value y = x * scale + shift;
  Signature signature{.inputs = {{"in", x}}, .outputs = {{"out", y}}};
  Session session{graph};
  ScratchFolder folder;
};

inline Floats call(const Model& model, const Floats& in) {
  return floats(model({{"in", Tensor::of(in)}}).at("out"));
}

}  // namespace weft::test
