#pragma once

#include <catch2/catch.hpp>

#include <vector>

#include "weft/session.h"

namespace weft::testing {

using Numbers = std::vector<double>;

inline Numbers numbers_of(const Tensor& tensor) {
  const Tensor wide = tensor.cast(f64);
  return {wide.data<double>().begin(), wide.data<double>().end()};
}

inline Numbers fetch(Session& session, const Value& x) {
  return numbers_of(session.run({.fetches = {x}})[0]);
}

inline auto near(const Numbers& expected, double margin = 1e-5) {
  auto matcher = Catch::Approx(expected);
  matcher.margin(margin);
  return matcher;
}

}  // namespace weft::testing
