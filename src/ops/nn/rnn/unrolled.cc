// Inside this file a sequence is a matrix of time * batch rows, so that all that does not depend on
// the state is one matrix product.

#include "ops/nn/rnn/unrolled.h"

#include <utility>

namespace weft::rnn {
namespace {

// Of one pass, or their gradients. Those that it lacks are empty.
struct Weights {
  Dual on_input, on_state, projection;
  Dual input_bias, state_bias;
};

// Takes one block after another from a vector.
struct Reader {
  Dual next(int64_t rows, int64_t columns) {
    const int64_t size = rows * columns;
    if (size == 0) return {};
    return reshape(narrow(vector, 0, std::exchange(offset, offset + size), size), {rows, columns});
  }

  Dual vector;
  int64_t offset = 0;
};

std::vector<Weights> unpack(const Network& network, const Dual& params) {
  Reader matrices{params}, biases{params, network.params_size() - network.biases_size()};
  const int64_t rows = network.gates() * network.units;
  std::vector<Weights> weights;
  for (int64_t pass = 0; pass < network.passes(); ++pass) {
    weights.push_back({matrices.next(rows, network.weighted_inputs(pass)),
                       matrices.next(rows, network.state_size()),
                       matrices.next(network.projection, network.units), biases.next(1, rows),
                       biases.next(1, rows)});
  }
  return weights;
}

Dual pack(const std::vector<Weights>& weights) {
  Duals parts;
  const auto append = [&](const Duals& blocks) {
    for (const Dual& block : blocks) {
      if (block) parts.push_back(reshape(block, {block.value.count()}));
    }
  };
  for (const Weights& w : weights) append({w.on_input, w.on_state, w.projection});
  for (const Weights& w : weights) append({w.input_bias, w.state_bias});
  return concat(parts, 0);
}

State state_of_pass(const State& all, int64_t pass) {
  const auto pick = [&](const Dual& x) {
    return x ? reshape(narrow(x, 0, pass, 1), subrange(x.value.dims(), 1)) : x;
  };
  return {pick(all.h), pick(all.c)};
}

State stacked(const std::vector<State>& states) {
  const auto stack = [&](Dual State::*member) {
    Duals parts;
    for (const State& state : states) parts.push_back(state.*member);
    if (!parts[0]) return Dual();
    return reshape(concat(parts, 0), joined({{std::ssize(parts)}, parts[0].value.dims()}));
  };
  return {stack(&State::h), stack(&State::c)};
}

Dual sum_along(const Dual& x, int axis) {
  return linear(x, [&](Prim part) { return reduce(Fn::add, part, {axis}); });
}

}  // namespace

class Unrolled::Pass {
 public:
  struct Gradients {
    Dual input;
    State state;
    Weights weights;
  };

  // `is_active` is empty, or a column that tells which rows lie within their sequence.
  Pass(const Network& network, bool is_reversed, Prim is_active, const Weights& weights,
       const Dual& input, const State& initial)
      : state(initial),
        network_(network),
        batch_(initial.h.value.shape()[0]),
        time_(input.value.shape()[0] / batch_),
        is_reversed_(is_reversed),
        is_active_(is_active),
        weights_(weights),
        input_(input) {
    const Dual from_input = (weights.on_input ? matmul(input, transposed(weights.on_input))
                                              : concat(Duals(network.gates(), input), 1)) +
                            weights.input_bias;
    const Dual on_state = transposed(weights.on_state);
    Duals outputs(time_);
    for (int64_t step = 0; step < time_; ++step) {
      const int64_t t = time_of(step);
      const Dual from_state = matmul(state.h, on_state) + weights.state_bias;
      steps_.emplace_back(network, CellInputs{rows_at(from_input, t), from_state, state});
      State next = steps_.back().after();
      if (weights.projection) next.h = matmul(next.h, transposed(weights.projection));
      const Prim active = active_at(t);
      outputs[t] = where(active, next.h);
      state = {where(active, next.h, state.h), where(active, next.c, state.c)};
    }
    output = concat(outputs, 0);
  }

  // `carried` starts as the gradient of the last state.
  Gradients backward(const Dual& dy, State carried) const {
    Duals by_input(time_), by_state(time_), by_output(time_), states(time_), unprojected(time_);
    for (int64_t step = time_ - 1; step >= 0; --step) {
      const int64_t t = time_of(step);
      const Prim active = active_at(t);
      const CellStep& cell = steps_[step];
      by_output[t] = where(active, carried.h + rows_at(dy, t));
      const Dual dh =
          weights_.projection ? matmul(by_output[t], weights_.projection) : by_output[t];
      const CellInputs d = cell.backward({dh, where(active, carried.c)});
      carried = {where(active, d.state.h + matmul(d.from_state, weights_.on_state), carried.h),
                 where(active, d.state.c, carried.c)};
      by_input[t] = d.from_input;
      by_state[t] = d.from_state;
      states[t] = cell.before().h;
      unprojected[t] = cell.after().h;
    }

    const Dual from_input = concat(by_input, 0);
    const Dual from_state = network_.cell == Cell::gru ? concat(by_state, 0) : from_input;
    Gradients result = {.state = carried,
                        .weights = {.on_state = matmul(transposed(from_state), concat(states, 0)),
                                    .input_bias = sum_along(from_input, 0),
                                    .state_bias = sum_along(from_state, 0)}};
    if (weights_.projection) {
      result.weights.projection = matmul(transposed(concat(by_output, 0)), concat(unprojected, 0));
    }
    if (weights_.on_input) {
      result.weights.on_input = matmul(transposed(from_input), input_);
      result.input = matmul(from_input, weights_.on_input);
    } else {
      const Shape by_gate = {time_ * batch_, network_.gates(), network_.units};
      result.input = sum_along(reshape(from_input, by_gate), 1);
    }
    return result;
  }

  Dual output;
  // After the last step.
  State state;

 private:
  int64_t time_of(int64_t step) const { return is_reversed_ ? time_ - 1 - step : step; }
  Dual rows_at(const Dual& x, int64_t t) const { return narrow(x, 0, t * batch_, batch_); }
  Prim active_at(int64_t t) const { return is_active_ ? rows_at({is_active_}, t).value : Prim(); }

  Network network_;
  int64_t batch_;
  int64_t time_;
  bool is_reversed_;
  Prim is_active_;
  Weights weights_;
  Dual input_;
  std::vector<CellStep> steps_;
};

Unrolled::Unrolled(const Network& network, const Signals& inputs, Prim lengths, Prim dropout)
    : network_(network),
      time_(inputs.sequence.value.shape()[0]),
      batch_(inputs.sequence.value.shape()[1]),
      dropout_(dropout) {
  Prim is_active;
  if (lengths) {
    is_active = reshape(iota(lengths.builder(), i32, {time_, 1}) < lengths, {time_ * batch_, 1});
  }
  const std::vector<Weights> weights = unpack(network, inputs.params);
  // The padding may hold anything, and a NaN there must not reach the weights' gradients.
  Dual rows = where(is_active, reshape(inputs.sequence, {time_ * batch_, network.input_size}));
  std::vector<State> states;
  for (int64_t layer = 0; layer < network.layers; ++layer) {
    const Dual input = dropped(rows, layer);
    Duals sides;
    for (int64_t side = 0; side < network.directions; ++side) {
      const int64_t pass = layer * network.directions + side;
      passes_.emplace_back(network, side == 1, is_active, weights[pass], input,
                           state_of_pass(inputs.state, pass));
      sides.push_back(passes_.back().output);
      states.push_back(passes_.back().state);
    }
    rows = concat(sides, 1);
  }
  outputs_ = {reshape(rows, {time_, batch_, network.output_size()}), stacked(states)};
}

Unrolled::~Unrolled() = default;

Signals Unrolled::backward(const Signals& gradients) const {
  const int64_t size = network_.state_size();
  std::vector<State> states(passes_.size());
  std::vector<Weights> weights(passes_.size());
  Dual rows = reshape(gradients.sequence, {time_ * batch_, network_.output_size()});
  for (int64_t layer = network_.layers - 1; layer >= 0; --layer) {
    Dual below;
    for (int64_t side = 0; side < network_.directions; ++side) {
      const int64_t pass = layer * network_.directions + side;
      const Pass::Gradients found = passes_[pass].backward(narrow(rows, 1, side * size, size),
                                                           state_of_pass(gradients.state, pass));
      below = below + found.input;
      states[pass] = found.state;
      weights[pass] = found.weights;
    }
    rows = dropped(below, layer);
  }
  return {reshape(rows, {time_, batch_, network_.input_size}), stacked(states), pack(weights)};
}

Dual Unrolled::dropped(const Dual& rows, int64_t below_layer) const {
  if (!dropout_ || below_layer == 0) return rows;
  return rows * reshape(narrow(Dual{dropout_}, 0, below_layer - 1, 1), rows.value.shape());
}

}  // namespace weft::rnn
