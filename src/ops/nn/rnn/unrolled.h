#pragma once

#include <vector>

#include "ops/nn/rnn/cells.h"

namespace weft::rnn {

// What a network takes or gives, or the gradients of that.
struct Signals {
  // [time, batch, features].
  Dual sequence;
  // [passes, batch, size].
  State state;
  Dual params;
};

// A network's primitives, one time step after another. The time and the batch must not be empty.
class Unrolled {
 public:
  // Two options, either of which may be empty: `lengths` has one for each row of the batch, and
  // `dropout` is [layers - 1, time, batch, outputs], to multiply what goes from layer to layer.
  Unrolled(const Network& network, const Signals& inputs, Prim lengths, Prim dropout);
  ~Unrolled();

  const Signals& outputs() const { return outputs_; }
  // From the gradients of the outputs to those of the inputs.
  Signals backward(const Signals& gradients) const;

 private:
  class Pass;

  Dual dropped(const Dual& rows, int64_t below_layer) const;

  Network network_;
  int64_t time_;
  int64_t batch_;
  Prim dropout_;
  std::vector<Pass> passes_;
  Signals outputs_;
};

}  // namespace weft::rnn
