#pragma once

#include <iterator>

#include "program/ir/functions.h"

namespace weft {

// Plug-ins know functions by these, so they never change.
inline const char* name_of(Fn fn) {
  static constexpr const char* names[] = {
      "cast",   "neg",   "abs",       "bit_not", "floor",      "ceil",       "round",
      "sqrt",   "exp",   "expm1",     "log",     "log1p",      "sin",        "cos",
      "tan",    "asin",  "acos",      "atan",    "sinh",       "cosh",       "tanh",
      "asinh",  "acosh", "atanh",     "sigmoid", "erf",        "erfc",       "lgamma",
      "add",    "sub",   "mul",       "div",     "rem",        "pow",        "atan2",
      "min",    "max",   "bit_and",   "bit_or",  "bit_xor",    "shift_left", "shift_right",
      "second", "equal", "not_equal", "less",    "less_equal", "select"};
  static_assert(std::size(names) == int(Fn::select) + 1);
  return names[int(fn)];
}

}  // namespace weft
