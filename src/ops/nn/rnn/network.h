#pragma once

#include "graph/op/inference.h"

// The attributes of every CudnnRNN op.
#define RNN_SETTINGS                                                          \
  "; T: float_types; rnn_mode: 'rnn_relu'|'rnn_tanh'|'lstm'|'gru' = 'lstm'; " \
  "input_mode: 'linear_input'|'skip_input'|'auto_select' = 'linear_input'; "  \
  "direction: 'unidirectional'|'bidirectional' = 'unidirectional'; "          \
  "dropout: float = 0.0; seed: int = 0; seed2: int = 0"
#define RNN_PROJECTED_SETTINGS RNN_SETTINGS "; num_proj: int = 0"

namespace weft::rnn {

enum class Cell { relu, tanh, lstm, gru };

Cell cell_of(const OpContext& op);

// The sizes of a recurrent network, checked; any of them may be dynamic. A pass is one layer in one
// direction. cuDNN keeps all parameters in one vector: first, pass by pass, a matrix for each gate
// on the input, one for each gate on the state, and the projection; then, pass by pass, a bias for
// each gate on the input and one for each gate on the state.
struct Network {
  Network(const OpContext& op, int64_t layer_count, int64_t unit_count, int64_t input_width);

  int64_t gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }
  int64_t passes() const { return multiply_sizes(layers, directions); }
  int64_t state_size() const { return projection > 0 ? projection : units; }
  int64_t output_size() const { return multiply_sizes(directions, state_size()); }
  // The columns of a pass's matrices on its input: none if the gates take that as it is.
  int64_t weighted_inputs(int64_t pass) const;

  // Numbers of elements.
  int64_t biases_size() const;
  int64_t params_size() const;

  Cell cell;
  int64_t layers;
  int64_t directions;
  int64_t units;
  int64_t input_size;
  // The size that an LSTM's output is projected to, or zero.
  int64_t projection;
  bool skips_input;
};

}  // namespace weft::rnn
