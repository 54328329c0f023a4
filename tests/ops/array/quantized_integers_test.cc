#include "ops/op_case.h"

namespace weft::testing {
namespace {

Tensor single(float value) { return Tensor::scalar(value); }
Tensor singles(const std::vector<float>& elements) { return Tensor::of(elements); }

const OpCases cases([] {
  const Tensor x = singles({-70, -1.25, 0, 0.25, 3.1, 200});
  const Attrs::value_type scaled = {"mode", "SCALED"}, first = {"mode", "MIN_FIRST"};
  return std::vector<OpCase>{
      {
          .op = "QuantizeV2",
          .samples = {{{x, single(-10), single(117.5)},
                       {{"T", u8}},
                       {ints({0, 18, 20, 21, 26, 255}), real(-10), real(117.5)}},
                      {{x, single(5), single(255)},
                       {{"T", i8}},
                       {ints({-128, -128, -128, -128, -125, 72}), real(0), real(255)}},
                      {{x, single(-10.25), single(117.25)},
                       {{"T", u8}, first},
                       {ints({0, 18, 21, 22, 27, 255})}},
                      {{x, single(-64), single(1)},
                       {{"T", i8}, scaled},
                       {ints({-128, -3, 0, 1, 6, 127}), real(-64), real(63.5)}},
                      {{x.reshaped({2, 3}), singles({-63.5, 0}), singles({1, 63.5})},
                       {{"T", i8},
                        scaled,
                        {"axis", 0},
                        {"narrow_range", true},
                        {"round_mode", "HALF_TO_EVEN"}},
                       {ints({-127, -2, 0, 0, 6, 127}, {2, 3}), values({-63.5, -63.5})}},
                      {{singles({-9, 9}), single(-1), single(1)},
                       {{"T", i32}, scaled},
                       {ints({-2147483648, 2147483520})}}},
          .rejects = {{{x, single(1), single(0)}, {{"T", u8}}, "must not be below"},
                      {{x, single(0), single(1)}, {{"T", u8}, {"axis", 1}}, "axis must be"},
                      {{x, single(0), single(1)},
                       {{"T", u8}, {"round_mode", "HALF_TO_EVEN"}},
                       "only the mode SCALED"}},
      },
      {
          .op = "Dequantize",
          .samples = {{{ints({-128, 0, 127}).cast(i8), single(-10.25), single(117.25)},
                       {},
                       {values({-10.25, 53.75, 117.25})}},
                      {{ints({0, 21, 255}).cast(u8), single(-10.25), single(117.25)},
                       {first},
                       {values({-10.5, 0, 117})}},
                      {{ints({-128, 3}, {1, 2}).cast(i8), singles({-64, 0}), singles({1, 254})},
                       {scaled, {"axis", 1}},
                       {values({-64, 6}, {1, 2})}}},
          .rejects = {{{ints({1}), singles({0, 0}), single(1)},
                       {},
                       "min_range must have the shape"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
