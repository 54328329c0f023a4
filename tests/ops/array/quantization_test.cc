// Finite differences cannot see through rounding, so the gradients have rows and a test of their
// own.

#include <catch2/catch.hpp>

#include "ops/array/moves.h"
#include "weft/gradients.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

Sample rounding(std::vector<Input> inputs, Attrs attrs, Tensor expected) {
  return {std::move(inputs), std::move(attrs), {std::move(expected)}, {}, false};
}

const OpCases fake([] {
  // With two bits, the limits -0.9 and 2.1 give the grid -1, 0, 1, 2.
  const Attrs two_bits{{"num_bits", 2}};
  const Attrs fixed_grid{{"num_bits", 2}, {"min", -0.9}, {"max", 2.1}};
  const Tensor x = values({-3, -0.6, 0.4, 1.6, 2.05, 9});
  const Tensor rounded = values({-1, -1, 0, 2, 2, 2});
  const Tensor dy = counting({6});
  const Tensor inside = values({0, 2, 3, 4, 0, 0});
  // The second channel's grid is 0, 2, 4, 6.
  const Tensor mins = values({-0.9, 0});
  const Tensor maxes = values({2.1, 6});
  return std::vector<OpCase>{
      {.op = "FakeQuantWithMinMaxArgs",
       .dtypes = {f32},
       .samples = {rounding({x}, fixed_grid, rounded),
                   rounding({x}, {{"num_bits", 2}, {"narrow_range", true}, {"min", -1}, {"max", 1}},
                            values({-1, -1, 0, 1, 1, 1}))},
       .rejects = {{{x.cast(f32)}, {{"num_bits", 17}}, "from 2 to 16"},
                   {{x.cast(f32)}, {{"min", 7}}, "below max"}}},
      {.op = "FakeQuantWithMinMaxVars",
       .dtypes = {f32},
       .samples = {rounding({x, real(-0.9), real(2.1)}, two_bits, rounded),
                   rounding({values({1}), real(0), real(0)}, {}, values({0}))}},
      {.op = "FakeQuantWithMinMaxVarsPerChannel",
       .dtypes = {f32},
       .samples = {rounding({x.reshaped({3, 2}), mins, maxes}, two_bits,
                            values({-1, 0, 0, 2, 2, 6}, {3, 2}))},
       .rejects = {{{x.cast(f32), mins.cast(f32), maxes.cast(f32)},
                    {},
                    "must have the shape [6]"}}},
      {.op = "FakeQuantWithMinMaxArgsGradient",
       .dtypes = {f32},
       .samples = {{{dy, x}, fixed_grid, {inside}}}},
      {.op = "FakeQuantWithMinMaxVarsGradient",
       .dtypes = {f32},
       .samples = {{{dy, x, real(-0.9), real(2.1)}, two_bits, {inside, real(1), real(11)}}}},
      {.op = "FakeQuantWithMinMaxVarsPerChannelGradient",
       .dtypes = {f32},
       .samples = {{{counting({3, 2}), x.reshaped({3, 2}), mins, maxes},
                    two_bits,
                    {values({0, 0, 3, 4, 0, 0}, {3, 2}), values({1, 2}), values({5, 6})}}}},
  };
});

const OpCases round_trips([] {
  // With three bits the integers run from -4 to 3, so the limits -2 and 1.5 give steps of 0.5.
  const Tensor x = values({-3, -0.75, 0.25, 1.1, 4});
  const Tensor low = real(-2);
  const Tensor high = real(1.5);
  const Tensor rounded = values({-2, -1, 0, 1, 1.5});
  std::vector<OpCase> rows{
      {.op = "QuantizeAndDequantizeV3",
       .samples = {rounding({x, low, high, integer(3)}, {}, rounded)}},
      {.op = "QuantizeAndDequantizeV4Grad",
       .samples = {{{counting({5}), x, low, high},
                    {},
                    {values({0, 2, 3, 4, 0}), real(0), real(0)}}}},
  };
  add_alike(
      rows, {"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"},
      {.samples = {rounding({x, low, high}, {{"num_bits", 3}, {"range_given", true}}, rounded),
                   rounding({x, low, high},
                            {{"num_bits", 3}, {"range_given", true}, {"round_mode", "HALF_UP"}},
                            values({-2, -0.5, 0.5, 1, 1.5})),
                   rounding({values({0.8, 3, 2.5, 6}, {2, 2}), values({0, 0}), values({0, 0})},
                            {{"num_bits", 2}, {"signed_input", false}, {"axis", 0}},
                            values({1, 3, 2, 6}, {2, 2}))},
       .rejects = {{{x, high, low}, {{"range_given", true}}, "exceeds input_max"}}});
  return rows;
});

TEST_CASE("gradients pass through rounding, but not past the limits") {
  const auto gradient_of = [](const char* op, const Attrs& attrs) {
    Graph graph;
    const Value x = graph.constant(values({-3, 0.3, 4}).cast(f32));
    const Values limits{graph.constant(Tensor::scalar(-1.0F)),
                        graph.constant(Tensor::scalar(2.0F))};
    const Value y = apply(op, {x, limits[0], limits[1]}, attrs)[0];
    return to_ints(Session(graph).run({.fetches = gradients(y, {x})})[0].cast(i64));
  };
  CHECK(gradient_of("FakeQuantWithMinMaxVars", {}) == Dims{0, 1, 0});
  CHECK(gradient_of("QuantizeAndDequantizeV4", {{"range_given", true}}) == Dims{0, 1, 0});
  CHECK(gradient_of("QuantizeAndDequantizeV2", {{"range_given", true}}) == Dims{1, 1, 1});
}

}  // namespace
}  // namespace weft::testing
