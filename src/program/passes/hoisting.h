#pragma once

// Work on values that rarely change, such as packing weights, is taken out of the step.

#include <string>

#include "program/ir/program.h"

namespace weft {

// For each buffer, whether it follows from constants and steady inputs alone, and is worth keeping.
std::vector<bool> find_steady_buffers(const Program& program);

// A small program whose one output became an input of the program that it was taken from.
struct Hoisted {
  // Its memory is not planned yet.
  Program program;
  // Which inputs of that program it takes. Some may be earlier hoisted values.
  std::vector<std::size_t> inputs;
  // Equal for two that compute the same from the same inputs, while their constants live. Empty if
  // that is not known.
  std::string fingerprint;
};

// The new inputs follow the program's own, in this order.
std::vector<Hoisted> hoist_steady_work(Program& program);

}  // namespace weft
