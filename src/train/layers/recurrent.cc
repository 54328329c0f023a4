#include "train/layers/layer_call.h"
#include "weft/control_flow.h"
#include "weft/sequence_layers.h"

namespace weft {
namespace {

// Zeros, but ones for the forget gate, so that memory lasts from the start.
Value lstm_bias(Graph& graph, DType dtype, const Shape& shape) {
  const Value one = init::ones()(graph, dtype, {shape[0] / 4}), zero = zeros_like(one);
  return concat({zero, one, zero, zero}, 0);
}

Value known_to_be(const Shape& shape, const Value& x) {
  return apply("EnsureShape", {x}, {{"shape", shape}})[0];
}

}  // namespace

// The layer's weights for one call, and the input's share of the gates for all its steps at once.
struct Recurrent::Cell {
  Cell(Recurrent& layer, const Value& x, int rank, Values state, Location where)
      : call(layer, layer.options_.name, x, where),
        is_lstm(layer.is_lstm_),
        initial(std::move(state)) {
    const std::int64_t channels = call.channels(rank), units = layer.units_;
    const std::int64_t gates = (is_lstm ? 4 : 3) * units;
    call.require(x.shape().rank() == rank, "the input must have rank " + std::to_string(rank) +
                                               ", got " + to_string(x.shape()));
    const Initializer& initializer = layer.options_.initializer;
    const Value kernel = call.weights(layer.kernel_, "kernel", {channels, gates}, initializer);
    recurrent =
        call.weights(layer.recurrent_kernel_, "recurrent_kernel", {units, gates}, initializer);
    Value bias;
    if (is_lstm) {
      bias = call.weights(layer.bias_, "bias", {gates}, lstm_bias);
    } else {
      const Values both = apply(
          "Unpack", {call.weights(layer.bias_, "bias", {2, gates}, init::zeros())}, {{"num", 2}});
      bias = both[0];
      recurrent_bias = both[1];
    }
    projected = train::multiply_last_axis(rank == 3 ? transpose(x, {1, 0, 2}) : x, kernel) + bias;

    const std::size_t parts = is_lstm ? 2 : 1;
    const Value sizes = stack({size_of(x, 0), call.graph().constant(Tensor::scalar(int(units)))});
    if (initial.empty())
      initial.assign(parts, broadcast_to(Operand(0).resolve(call.graph(), x.dtype()), sizes));
    call.require(initial.size() == parts, "the state must have " + std::to_string(parts) +
                                              " parts, got " + std::to_string(initial.size()));
    for (Value& part : initial) part = known_to_be({x.shape()[0], units}, part);
  }

  Values next(const Value& input, const Values& state) const {
    const Value own = matmul(state[0], recurrent);
    if (is_lstm) {
      const Values gates = split(input + own, 4, 1);
      const Value memory = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * tanh(gates[2]);
      return {sigmoid(gates[3]) * tanh(memory), memory};
    }
    const Values x = split(input, 3, 1), h = split(own + recurrent_bias, 3, 1);
    const Value keep = sigmoid(x[0] + h[0]), proposal = tanh(x[2] + sigmoid(x[1] + h[1]) * h[2]);
    return {keep * state[0] + (1 - keep) * proposal};
  }

  LayerCall call;
  bool is_lstm;
  Values initial;
  Value projected, recurrent, recurrent_bias;
};

Recurrent::Recurrent(bool is_lstm, std::int64_t units, RecurrentOptions options)
    : is_lstm_(is_lstm), units_(units), options_(std::move(options)) {
  if (options_.name.empty()) options_.name = is_lstm ? "lstm" : "gru";
}

Values Recurrent::step(const Value& x, const Values& state, Location where) {
  const Cell cell(*this, x, 2, state, where);
  return cell.next(cell.projected, cell.initial);
}

RecurrentOutputs Recurrent::operator()(const Value& x, const RecurrentInputs& inputs,
                                       Location where) {
  Cell cell(*this, x, 3, inputs.state, where);
  Graph& graph = cell.call.graph();
  const Value steps = list_of_rows(cell.projected), count = size_of(x, 1);
  const Value lengths = inputs.lengths ? expand_dims(cast(inputs.lengths, i32), 1) : Value();

  Values start{graph.constant(Tensor::scalar(0)),
               empty_list(graph, x.dtype(), cell.initial[0].shape())};
  start.insert(start.end(), cell.initial.begin(), cell.initial.end());
  const Values end = while_loop(
      start, [&](const Values& now) { return now[0] < count; },
      [&](const Values& now) {
        const Values old(now.begin() + 2, now.end());
        Values state = cell.next(list_get(steps, now[0]), old);
        Value output = state[0];
        if (lengths) {
          const Value goes_on = now[0] < lengths;
          output = weft::where(goes_on, output, 0);
          for (std::size_t i = 0; i < old.size(); ++i)
            state[i] = weft::where(goes_on, state[i], old[i]);
        }
        state.insert(state.begin(), {now[0] + 1, list_push(now[1], output)});
        return state;
      });
  return {
      known_to_be({x.shape()[0], x.shape()[1], units_}, transpose(list_stack(end[1]), {1, 0, 2})),
      {end.begin() + 2, end.end()}};
}

}  // namespace weft
