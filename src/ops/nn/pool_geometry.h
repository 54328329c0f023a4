#pragma once

#include "ops/nn/layout.h"
#include "program/ir/window.h"

namespace weft::nn {

// The windows of one pooling op, checked. Tensors and shapes are in the op's own layout.
class PoolGeometry {
 public:
  // The window's size and strides are attributes or, if there are none, the last two inputs.
  PoolGeometry(const Inference& op, const Dims& input);

  const Shape& input() const { return input_; }
  const Shape& output() const { return output_; }

  Prim pool(Pooling pooling, Prim x) const;
  Prim pool_grad(Pooling pooling, Prim x, Prim dy) const;
  // For each window, the i64 flat position in `x` of its first greatest element.
  Prim argmax(Prim x) const;

 private:
  // To the form that the primitives take, and back.
  Prim enter(Prim x) const;
  Prim leave(Prim x, const Shape& shape) const;

  Layout layout_;
  Shape input_;
  Shape output_;
  Window window_;
  // Then the primitives see each pixel as a one-dimensional image.
  bool is_across_channels_ = false;
};

}  // namespace weft::nn
