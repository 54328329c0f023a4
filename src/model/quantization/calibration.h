#pragma once

#include "model/quantization/survey.h"

namespace weft::quantization {

// The mean square of each input of the weights, as f32 [inputs], over the products that these
// batches reach. Those in branches and loops, or after a change of state, are not measured.
std::map<const Weight*, Tensor> measure_inputs(const Model& model, const Survey& survey,
                                               const std::vector<NamedTensors>& batches);

}  // namespace weft::quantization
