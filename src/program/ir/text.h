#pragma once

#include <string>

#include "program/ir/program.h"

namespace weft {

// A line for each instruction, such as "t0[2,3] = map exp add (in0[2,3], in1[2,3]{0,1})". A view
// shows its strides and offset unless it is dense. Temporaries and constants are numbered as they
// appear.
std::string text_of(const Program& program);

}  // namespace weft
