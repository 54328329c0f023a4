#include "ops/op_case.h"

namespace weft::testing {
namespace {

const OpCases cases([] {
  const Tensor x = values({1, 2, 3, 4, 5, 6}, {3, 2}), rows = values({10, 20, 30, 40}, {2, 2});
  const auto matrix = [](const std::vector<double>& elements) {
    return Tensors{values(elements, {3, 2})};
  };
  const std::vector<DType> dtypes = {f32, f64, f16, i32};
  return std::vector<OpCase>{
      {
          .op = "Empty",
          .samples = {{{ints({2, 1})}, {{"dtype", i64}, {"init", true}}, {ints({0, 0}, {2, 1})}},
                      {{ints({1})}, {{"dtype", DType::string}}, {strings({""})}}},
          .rejects = {{{ints({-2})}, {{"dtype", f32}}, "negative"}},
      },
      {
          .op = "InplaceUpdate",
          .dtypes = dtypes,
          .samples = {{{x, ints({-1, 0}), rows}, {}, matrix({30, 40, 3, 4, 10, 20})},
                      {{x, ints({1, 4}), rows}, {}, matrix({1, 2, 30, 40, 5, 6})}},
          .rejects = {{{x, ints({0}), rows}, {}, "v must have the shape [1,2]"}},
      },
      {
          .op = "InplaceAdd",
          .dtypes = dtypes,
          .samples = {{{x, ints({1, 1}), rows}, {}, matrix({1, 2, 43, 64, 5, 6})}},
      },
      {
          .op = "InplaceSub",
          .dtypes = dtypes,
          .samples = {{{x, ints({2, 0}), rows}, {}, matrix({-29, -38, 3, 4, -5, -14})}},
      },
      {
          .op = "XlaDynamicSlice",
          .dtypes = dtypes,
          .samples = {{{x, ints({1, 1}), ints({2, 1})}, {}, {values({4, 6}, {2, 1})}},
                      {{x, ints({9, -3}), ints({1, 2})}, {}, {values({5, 6}, {1, 2})}},
                      {{x, ints({0, 0}), ints({0, 2})}, {}, {values({}, {0, 2})}}},
          .rejects = {{{x, ints({0, 0}), ints({4, 1})}, {}, "does not fit"}},
      },
      {
          .op = "XlaDynamicUpdateSlice",
          .dtypes = dtypes,
          .samples = {{{x, rows, ints({5, 1})}, {}, matrix({1, 2, 10, 20, 30, 40})},
                      {{x, values({8, 9}, {2, 1}), ints({-1, 1})}, {}, matrix({1, 8, 3, 9, 5, 6})},
                      {{real(1), real(2), ints({})}, {}, {real(2)}}},
          .rejects = {{{x, rows, ints({0})}, {}, "an index for each axis"},
                      {{rows, x, ints({0, 0})}, {}, "does not fit"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
