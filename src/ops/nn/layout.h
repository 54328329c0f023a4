#pragma once

#include "graph/op/inference.h"

namespace weft::nn {

// Where an op's "data_format" puts the channels. Primitives always have them last.
class Layout {
 public:
  explicit Layout(const OpContext& op);

  bool channels_first() const { return channels_first_; }

  // From the op's order of axes to the primitives', and back. There must be at least two.
  Dims to_last(Dims dims) const;
  Dims from_last(Dims dims) const;
  Prim to_last(Prim x) const { return channels_first_ ? move_axis(x, 1, -1) : x; }
  Prim from_last(Prim x) const { return channels_first_ ? move_axis(x, -1, 1) : x; }

  int64_t channels(const Shape& shape) const { return shape[channels_first_ ? 1 : -1]; }
  // A vector with an element for each channel, shaped to broadcast against `x`.
  Prim per_channel(Prim vector, Prim x) const;
  // The vector of each channel's sum.
  Prim sum_per_channel(Prim x) const;

 private:
  bool channels_first_;
};

// An input's sizes, all dynamic if its rank is unknown. Throws if it has another rank.
Dims dims_of_rank(const Inference& op, int input, int rank);
// The same for the sizes that an input lists.
Dims listed_dims(const Inference& op, int input, int rank);

// Throws unless an input could have the shape `expected`.
void require_shape(const Inference& op, int input, const Shape& expected);

}  // namespace weft::nn
