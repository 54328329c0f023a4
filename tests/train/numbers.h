#pragma once

#include <catch2/catch.hpp>

#include "support/elements.h"
#include "weft/session.h"

namespace weft::testing {

inline Numbers fetch(Session& session, const Value& x) {
  return numbers_in(session.run({.fetches = {x}})[0]);
}

inline auto near(const Numbers& expected, double margin = 1e-5) {
  auto matcher = Catch::Matchers::Approx(expected);
  matcher.margin(margin);
  return matcher;
}

}  // namespace weft::testing
