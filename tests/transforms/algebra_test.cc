#include <catch2/catch.hpp>

#include "support/placement.h"
#include "weft/weft.h"

namespace weft {
namespace {

TEST_CASE("only rewrites that keep results are made") {
  Graph g;
  const Value x = g.input("x", f32, {2});
  const auto count = [&](const char* op, const Value& y) {
    return test::places_of(Session(g).prepare({{x}, {exp(y)}}), op).size();
  };
  CHECK(count("Mul", x * 1) == 0);
  CHECK(count("Mul", x * 0) == 1);
  CHECK(count("Mul", x * g.constant(Tensor::of<float>({1, 1, 1, 1}, {2, 2}))) == 1);
  CHECK(count("AddV2", x + -0.0) == 0);
  CHECK(count("AddV2", x + 0.0) == 1);
  CHECK(count("Neg", -(-x)) == 0);
  CHECK(count("Square", pow(x, 2)) == 1);
}

}  // namespace
}  // namespace weft
