#pragma once

// Checks and messages that all of training shares.

#include <string>

#include "weft/dtype.h"
#include "weft/error.h"
#include "weft/shape.h"

namespace weft::train {

inline void expect(bool holds, const std::string& message, Location where) {
  if (!holds) throw Error(Code::invalid_argument, message, {}, where);
}

inline void expect_fraction(double value, const std::string& name, Location where) {
  expect(value >= 0 && value < 1, name + " must be in [0, 1), got " + std::to_string(value), where);
}

inline void expect_positive(std::int64_t value, const std::string& name, Location where) {
  expect(value > 0, name + " must be positive, got " + std::to_string(value), where);
}

inline std::string type_text(DType dtype, const Shape& shape) {
  return std::string(name_of(dtype)) + to_string(shape);
}

inline void expect_epsilon(double value, Location where) {
  expect(value >= 0, "epsilon must not be negative, got " + std::to_string(value), where);
}

// Weights and statistics for 16-bit floats are kept in f32, where small terms neither vanish nor
// overflow.
constexpr DType statistics_dtype(DType dtype) { return dtype == f64 ? f64 : f32; }

}  // namespace weft::train
