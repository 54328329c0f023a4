#pragma once

#include "import/tensorflow/v1/frame_graph.h"

namespace weft {

// TensorFlow 1 hands a loop's values to the loop of its gradient on stacks, where no edge shows
// which push a pop depends on. This makes each such stack of floats a list, which is a variable of
// both loops, so that the gradient can be differentiated in its turn. Other stacks stay.
void turn_stacks_into_lists(FrameGraph& graph);

}  // namespace weft
