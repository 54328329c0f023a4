#pragma once

// What the rows of the math ops share.

#include <cmath>
#include <limits>

#include "graph/ir/attr.h"
#include "ops/op_case.h"

namespace weft::testing {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline const std::vector<DType> floats = {f32, f64, f16, bf16};
inline const std::vector<DType> signed_integers = {i8, i16, i32, i64};
inline const std::vector<DType> integers = {i8, i16, i32, i64, u8, u16, u32, u64};

// A bool attribute that is false by default.
inline bool flag(const Attrs& attrs, std::string_view name) {
  const Attr* attr = find_attr(attrs, name);
  return attr != nullptr && attr_as<bool>(*attr);
}

// A sample whose values are checked, but not its derivatives. No dtypes means the row's.
inline Sample values_only(std::vector<Input> inputs, std::vector<DType> dtypes = {},
                          Attrs attrs = {}) {
  return {std::move(inputs), std::move(attrs), {}, std::move(dtypes), false};
}

// The same, with the results worked out by hand.
inline Sample gives(std::vector<Input> inputs, Tensors expected, std::vector<DType> dtypes = {},
                    Attrs attrs = {}) {
  return {std::move(inputs), std::move(attrs), std::move(expected), std::move(dtypes), false};
}

inline Tensor special_floats() { return values({-inf, -1, -0.0, 0, 0.5, 1, inf, not_a_number}); }

// A row for a function of one float, which is smooth from `low` to `high`.
inline OpCase unary(std::string op, double (*function)(double), double low = -3, double high = 3,
                    std::vector<Sample> more = {}) {
  more.push_back({{uniform({3, 23}, low, high)}});
  more.push_back({{uniform({0, 2})}, {}, {}, {f32}});
  more.push_back(values_only({special_floats()}));
  return {std::move(op), floats, each(function), std::move(more)};
}

// A row for a function of two floats that broadcast, which is smooth from `low` to `high`.
inline OpCase binary(std::string op, double (*function)(double, double), double low = -3,
                     double high = 3, std::vector<Sample> more = {}) {
  more.push_back({{uniform({2, 1, 19}, low, high), uniform({3, 1}, low, high)}});
  more.push_back({{uniform({}, low, high), uniform({5}, low, high)}, {}, {}, {f64}});
  more.push_back({{uniform({2, 0}), uniform({1}, low, high)}, {}, {}, {f32}});
  more.push_back(values_only({special_floats().reshaped({8, 1}), special_floats()}));
  return {std::move(op), floats, each(function), std::move(more)};
}

}  // namespace weft::testing
