// The expected numbers are those that TensorFlow 2.19 draws on its CPU device.

#include <catch2/catch.hpp>

#include <cmath>

#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

const OpCases cases([] {
  const Tensor alphas = values({0.3, 1, 4}), seed = ints({7, -3});
  const Tensor key = Tensor::of<std::uint64_t>({42});
  const Tensor counter = Tensor::of<std::uint64_t>({~std::uint64_t{0}, 5});
  // The gradient holds each number's quantile fixed, and not its random bits.
  const auto draws = [](std::vector<Input> inputs, const Tensor& expected) {
    return Sample{.inputs = std::move(inputs), .expected = {expected}, .differentiate = false};
  };
  return std::vector<OpCase>{
      {
          .op = "StatelessRandomGammaV2",
          .dtypes = {f32, f64},
          .samples = {draws({ints({2, 3}), seed, alphas},
                            values({0.898354297763221, 0.7506440757967686, 5.7561421436167945,
                                    0.807345693838978, 0.4434295716306229, 3.182427248991659},
                                   {2, 3})),
                      draws({ints({3}), seed, values({0, -1, NAN})}, values({0, NAN, NAN}))},
          .rejects = {{{ints({3, 2}), seed, alphas}, {}, "must end with alpha's"}},
      },
      {
          .op = "StatelessRandomGammaV3",
          .samples = {draws({ints({3}), key, counter, integer(1), real(2.5)},
                            values({1.780070309189368, 1.7195600156444129, 5.398106743911637}))},
          .rejects = {{{ints({3}), key, counter, integer(2), alphas}, {}, "must be Philox"}},
      },
  };
});

TEST_CASE("the mean of gamma-distributed numbers rises as fast as alpha") {
  Graph g;
  const Value alpha = g.constant(real(GENERATE(0.4, 3.0)));
  const Value x = apply("StatelessRandomGammaV2",
                        {g.constant(ints({4000})), g.constant(ints({1, 2})), alpha})[0];
  const Tensor slope = Session(g).run({.fetches = gradients(mean(x), {alpha})})[0];
  CHECK(slope.item<double>() == Approx(1).margin(0.06));
}

}  // namespace
}  // namespace weft::testing
