#pragma once

#include "proto/weft/graph.pb.h"

namespace weft {

// Turns each gradient that the library pairs with a function, as TensorFlow 1's Defun does, into a
// saved gradient on that function's results. One that does not fit is left as one that is not
// known.
void attach_library_gradients(proto::FunctionDefLibrary& library);

}  // namespace weft
