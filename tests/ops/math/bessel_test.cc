#include <cmath>

#include "ops/op_case.h"

namespace weft::testing {
namespace {

template <int order>
double by_series(double x) {
  double sum = 0;
  for (int k = 0; k < 40; ++k) {
    sum += std::pow(x / 2, 2 * k + order) / std::tgamma(k + 1) / std::tgamma(k + order + 1);
  }
  return sum;
}

const OpCases cases([] {
  const std::vector<Sample> samples = {{{uniform({24}, -9, 9)}}, {{values({0})}}};
  return std::vector<OpCase>{
      {.op = "BesselI0", .reference = each(by_series<0>), .samples = samples},
      {.op = "BesselI1", .reference = each(by_series<1>), .samples = samples},
  };
});

}  // namespace
}  // namespace weft::testing
