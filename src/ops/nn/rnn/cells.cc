#include "ops/nn/rnn/cells.h"

namespace weft::rnn {
namespace {

// In terms of the functions' results.
Dual sigmoid_slope(const Dual& y) { return y * one_minus(y); }
Dual tanh_slope(const Dual& y) { return one_minus(y * y); }

}  // namespace

CellStep::CellStep(const Network& network, const CellInputs& inputs)
    : cell_(network.cell), before_(inputs.state) {
  const auto part = [&](const Dual& x, int gate) {
    return narrow(x, 1, gate * network.units, network.units);
  };
  const auto both = [&](int gate) {
    return part(inputs.from_input, gate) + part(inputs.from_state, gate);
  };
  switch (cell_) {
    case Cell::relu: {
      const Dual x = both(0);
      after_.h = where(~(x.value <= 0), x);  // A NaN stays.
      break;
    }
    case Cell::tanh: after_.h = tanh(both(0)); break;
    case Cell::lstm: {
      const Dual input = sigmoid(both(0)), forget = sigmoid(both(1));
      const Dual candidate = tanh(both(2)), output = sigmoid(both(3));
      gates_ = {input, forget, candidate, output};
      after_.c = forget * before_.c + input * candidate;
      gated_ = tanh(after_.c);
      after_.h = output * gated_;
      break;
    }
    case Cell::gru: {
      const Dual reset = sigmoid(both(0)), update = sigmoid(both(1));
      gated_ = part(inputs.from_state, 2);
      const Dual candidate = tanh(part(inputs.from_input, 2) + reset * gated_);
      gates_ = {reset, update, candidate};
      after_.h = candidate + update * (before_.h - candidate);
      break;
    }
  }
}

CellInputs CellStep::backward(const State& gradient) const {
  const Dual& dh = gradient.h;
  if (cell_ == Cell::lstm) {
    const Dual &input = gates_[0], &forget = gates_[1], &candidate = gates_[2], &output = gates_[3];
    const Dual dc = gradient.c + dh * output * tanh_slope(gated_);
    const Dual sums =
        concat({dc * candidate * sigmoid_slope(input), dc * before_.c * sigmoid_slope(forget),
                dc * input * tanh_slope(candidate), dh * gated_ * sigmoid_slope(output)},
               1);
    return {sums, sums, {.c = dc * forget}};
  }
  if (cell_ == Cell::gru) {
    const Dual &reset = gates_[0], &update = gates_[1], &candidate = gates_[2];
    const Dual by_candidate = dh * one_minus(update) * tanh_slope(candidate);
    const Dual by_reset = by_candidate * gated_ * sigmoid_slope(reset);
    const Dual by_update = dh * (before_.h - candidate) * sigmoid_slope(update);
    return {concat({by_reset, by_update, by_candidate}, 1),
            concat({by_reset, by_update, by_candidate * reset}, 1),
            {.h = dh * update}};
  }
  const Dual sum = cell_ == Cell::tanh ? dh * tanh_slope(after_.h) : where(after_.h.value > 0, dh);
  return {sum, sum, {}};
}

}  // namespace weft::rnn
