#pragma once

#include "ops/nn/rnn/dual.h"
#include "ops/nn/rnn/network.h"

namespace weft::rnn {

// Only an LSTM has `c`.
struct State {
  Dual h;
  Dual c;
};

// What a cell takes, or the gradients of that.
struct CellInputs {
  // The input and the state after their matrices and biases: [batch, gates * units].
  Dual from_input;
  Dual from_state;
  State state;
};

// One time step of one cell, with cuDNN's equations and order of gates.
class CellStep {
 public:
  CellStep(const Network& network, const CellInputs& inputs);

  const State& before() const { return before_; }
  // Before any projection.
  const State& after() const { return after_; }
  CellInputs backward(const State& gradient) const;

 private:
  Cell cell_;
  State before_;
  State after_;
  Duals gates_;
  // What the last gate multiplies in an LSTM, and the first in a GRU.
  Dual gated_;
};

}  // namespace weft::rnn
