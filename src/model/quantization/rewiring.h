#pragma once

#include "model/quantization/survey.h"

namespace weft::quantization {

// Has the graph's nodes use the weights that are narrow in their narrow forms. Each keeps its name.
// Products and look-ups take the codes themselves; any other node takes what those stand for.
void use_narrow_weights(const Graph& graph, Survey& survey);

}  // namespace weft::quantization
