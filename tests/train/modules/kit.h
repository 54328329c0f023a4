#pragma once

#include <cmath>
#include <random>

#include "support/scratch_folder.h"
#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {

using Catch::Contains;
using test::ScratchFolder;

inline Tensor noise(const Shape& shape, DType dtype = f64) {
  static std::mt19937 generator(1);
  Numbers numbers(shape.count());
  for (double& number : numbers) number = double(generator() % 2001) / 1000 - 1;
  return Tensor::of(numbers, shape).cast(dtype);
}

inline Value literal(Graph g, const Numbers& numbers, const Shape& shape, DType dtype = f64) {
  return g.constant(Tensor::of(numbers, shape).cast(dtype));
}

inline Numbers numbers_of(const Value& x) {
  Session session(x.graph());
  return fetch(session, x);
}

inline Texts names_of(const Variables& variables) {
  Texts names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

// The coordinates of a row-major position.
inline Dims coordinates(std::int64_t position, const Dims& dims) {
  Dims at(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; position /= dims[axis])
    at[axis] = position % dims[axis];
  return at;
}

}  // namespace weft::testing
