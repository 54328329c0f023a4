// The expected numbers are those that TensorFlow 2.19 draws on its CPU device.

#include <cmath>

#include "ops/op_case.h"

namespace weft::testing {
namespace {

Tensor words(const std::vector<std::uint64_t>& elements) { return Tensor::of(elements); }
Tensor wide(std::int64_t scalar) { return Tensor::scalar(scalar); }
Tensor seed() { return ints({7, -3}); }

// The counter is about to carry into its high half.
std::vector<Input> keyed(const Tensor& first, const std::vector<Input>& more = {}) {
  std::vector<Input> inputs = {first, words({42}), words({~std::uint64_t{0}, 5}), integer(1)};
  inputs.insert(inputs.end(), more.begin(), more.end());
  return inputs;
}

OpCase draws(const char* op, const std::vector<Input>& inputs, const Attrs& attrs,
             const Tensor& expected) {
  return {.op = op, .dtypes = {f32, f64}, .samples = {{inputs, attrs, {expected}}}};
}

const OpCases cases([] {
  const Tensor five = ints({5}), three = ints({3});
  const Attrs seeds = {{"seed", 3}, {"seed2", 4}};
  const Attrs seeded_floats = {{"seed", 3}, {"seed2", 4}, {"dtype", f32}};
  const Tensor logits = values({0, 1, 2, -INFINITY, 1, 3, 0, 0, 2, 2}, {2, 5});
  const Tensors key_counter = {words({13399541416664089238U}), words({0, 2845039061138926877})};
  return std::vector<OpCase>{
      draws("RandomUniform", {five}, seeded_floats,
            values({0.92373669, 0.37043047, 0.94819844, 0.81582952, 0.53956401})),
      draws("StatelessRandomUniform", {five, seed()}, {},
            values({0.4346422, 0.065275908, 0.74761295, 0.14876413, 0.58978641})),
      draws("StatelessRandomUniformV2", keyed(five), {},
            values({0.18034303, 0.13240552, 0.91064978, 0.47756815, 0.95862556})),
      draws("StatelessRandomUniformV2", keyed(three), {{"dtype", f64}},
            values({0.442744445302, 0.285198814194, 0.669005065731})),
      draws("StatelessRandomUniformV2", keyed(three), {{"dtype", f16}},
            values({0.37011719, 0.66601562, 0.04296875})),
      draws("StatelessRandomUniformV2", keyed(three), {{"dtype", bf16}},
            values({0.9609375, 0.328125, 0.34375})),
      draws("StatelessRandomUniformV2", keyed(ints({2, 0})), {}, uniform({2, 0})),
      draws("StatelessRandomUniformV2", keyed(ints({})), {}, real(0.18034303)),

      draws("RandomStandardNormal", {five}, seeded_floats,
            values({0.28962207, -0.27345106, -0.29865932, 0.13109374, -0.28239992})),
      draws("StatelessRandomNormal", {five, seed()}, {},
            values({0.51473767, 1.1838536, 0.61355257, 0.45309275, 0.93150365})),
      draws("StatelessRandomNormalV2", keyed(five), {{"dtype", f16}},
            values({1.3681641, 1.2460938, 0.060791016, -0.4284668, -0.28808594})),
      draws("StatelessRandomNormalV2", keyed(three), {{"dtype", f64}},
            values({1.24543676489, -0.280022072786, -0.687367429772})),
      draws("StatelessRandomNormalV2", keyed(ints({0})), {}, uniform({0})),

      // Not TensorFlow's, but the quantiles at RandomUniform's numbers.
      draws("TruncatedNormal", {five}, seeded_floats,
            values({1.3073681, -0.3151443, 1.4596354, 0.8468437, 0.0948016})),
      draws("StatelessTruncatedNormal", {five, seed()}, {},
            values({0.51473767, 1.1838536, 0.61355257, 0.45309275, 1.0124135})),
      draws("StatelessTruncatedNormalV2", keyed(five), {},
            values({1.3682352, 1.2464838, 0.060778745, -0.42836869, 0.83247435})),
      draws("StatelessTruncatedNormalV2", keyed(three), {{"dtype", f64}},
            values({1.24543676489, -0.280022072786, -1.69331610516})),
      draws("StatelessTruncatedNormalV2", keyed(ints({0})), {}, uniform({0})),

      draws("RandomUniformInt", {five, integer(-5), integer(100)}, seeds, ints({31, 5, 6, 84, 44})),
      draws("StatelessRandomUniformInt", {five, seed(), integer(-5), integer(100)}, {},
            ints({92, 52, 28, 18, 97})),
      draws("StatelessRandomUniformIntV2", keyed(three, {integer(INT32_MIN), integer(INT32_MAX)}),
            {}, ints({1729566075, -1290734934, 661950508})),
      draws("StatelessRandomUniformIntV2", keyed(three, {wide(-5), wide(1'000'000'000'000)}), {},
            Tensor::of(Dims{711378708527, 645799982352, 170891333150})),
      draws("StatelessRandomUniformFullInt", {three, seed()}, {{"dtype", i32}},
            ints({2125963867, 973626102, 694137288})),
      draws("StatelessRandomUniformFullIntV2", keyed(three), {{"dtype", i64}},
            Tensor::of(Dims{3679707711397107067, -6792236427851296724, -6349304902757731266})),

      draws("Multinomial", {logits, integer(6)}, seeds,
            ints({2, 2, 2, 4, 1, 1, 0, 3, 3, 0, 4, 1}, {2, 6})),
      draws("StatelessMultinomial", {logits, integer(6), seed()}, {},
            ints({2, 4, 2, 2, 1, 4, 0, 0, 3, 3, 4, 3}, {2, 6})),
      draws("StatelessMultinomial", {uniform({1, 1}), integer(2), seed()}, {},
            ints({0, 0}, {1, 2})),

      {.op = "StatelessRandomGetKeyCounter", .samples = {{{seed()}, {}, key_counter}}},
      {
          .op = "StatelessRandomGetKeyCounterAlg",
          .samples = {{{seed().cast(i64)}, {}, {key_counter[0], key_counter[1], integer(1)}}},
          .rejects = {{{three}, {}, "seed must have the shape [2]"}},
      },
      {.op = "StatelessRandomGetAlg", .samples = {{.expected = {integer(1)}}}},
      {.op = "RandomUniform", .rejects = {{{ints({2, -1})}, seeded_floats, "negative"}}},
      {
          .op = "RandomUniformInt",
          .rejects = {{{five, integer(3), integer(3)}, seeds, "minval must be less than maxval"}},
      },
      {
          .op = "StatelessRandomUniformV2",
          .rejects = {{{five, words({1}), words({1, 2}), integer(2)}, {}, "must be Philox"},
                      {{five, words({1}), words({1}), integer(1)}, {}, "at least 2"}},
      },
      {
          .op = "Multinomial",
          .rejects = {{{uniform({2, 0}), integer(1)}, {}, "at least one class"},
                      {{logits, integer(-1)}, {}, "num_samples"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
