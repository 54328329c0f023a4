#include <cmath>

#include "ops/op_case.h"

namespace weft::testing {
namespace {

const OpCases cases([] {
  return std::vector<OpCase>{
      {
          .op = "Softplus",
          .reference = each([](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }),
          .samples = {{{uniform({3, 67}, -6, 6)}}, {{values({-100, 0, 100})}}, {{uniform({0, 4})}}},
          .rejects = {{.inputs = {ints({1, 2})}, .message = "must be float_types, got i32"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
