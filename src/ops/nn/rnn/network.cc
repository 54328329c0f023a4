#include "ops/nn/rnn/network.h"

namespace weft::rnn {

Cell cell_of(const OpContext& op) {
  const auto& mode = op.attr<std::string>("rnn_mode");
  return mode == "lstm"       ? Cell::lstm
         : mode == "gru"      ? Cell::gru
         : mode == "rnn_tanh" ? Cell::tanh
                              : Cell::relu;
}

Network::Network(const OpContext& op, int64_t layer_count, int64_t unit_count, int64_t input_width)
    : cell(cell_of(op)),
      layers(layer_count),
      directions(op.attr<std::string>("direction") == "bidirectional" ? 2 : 1),
      units(unit_count),
      input_size(input_width),
      projection(op.has_attr("num_proj") ? op.attr<int64_t>("num_proj") : 0) {
  require(layers != 0 && units != 0 && input_size != 0,
          "there must be at least one layer, one unit and one input");
  require(projection >= 0 && (units == dynamic || projection <= units),
          "num_proj must be from 0 to the number of units, got ", projection);
  require(projection == 0 || cell == Cell::lstm, "only an LSTM can have a projection");
  const float dropout = op.attr<float>("dropout");
  require(dropout >= 0 && dropout < 1, "dropout must be in [0, 1), got ", double{dropout});

  const auto& input_mode = op.attr<std::string>("input_mode");
  skips_input = input_mode == "skip_input" || (input_mode == "auto_select" && input_size == units);
  require(!skips_input || sizes_match(input_size, units),
          "skip_input needs as many inputs as units, got ", input_size, " and ", units);
}

int64_t Network::weighted_inputs(int64_t pass) const {
  return pass >= directions ? output_size() : skips_input ? 0 : input_size;
}

int64_t Network::biases_size() const { return product({passes(), 2, gates(), units}); }

int64_t Network::params_size() const {
  if (layers == dynamic || units == dynamic || input_size == dynamic) return dynamic;
  const int64_t inputs = add_sizes(weighted_inputs(0), multiply_sizes(layers - 1, output_size()));
  const int64_t columns = add_sizes(inputs, multiply_sizes(layers, state_size()));
  const int64_t matrices = add_sizes(product({directions, gates(), units, columns}),
                                     product({passes(), projection, units}));
  return add_sizes(matrices, biases_size());
}

}  // namespace weft::rnn
