#include "ops/driver/compare.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/tensors.h"
#include "core/text.h"
#include "ops/driver/real_view.h"

namespace weft::testing {
namespace {

bool is_close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

// The position of the first element that differs, or -1.
std::int64_t first_difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  const auto find = [&]<class T>(std::span<T> a, std::span<T> b, auto same) {
    const auto found = std::mismatch(a.begin(), a.end(), b.begin(), same).first;
    return found == a.end() ? -1 : found - a.begin();
  };
  if (actual.dtype() == DType::string) {
    return find(actual.data<std::string>(), expected.data<std::string>(), std::equal_to());
  }
  if (!is_float(actual.dtype())) {
    return find(actual.cast(i64).data<std::int64_t>(), expected.cast(i64).data<std::int64_t>(),
                std::equal_to());
  }
  return find(actual.cast(f64).data<double>(), expected.cast(f64).data<double>(),
              [&](double a, double b) { return is_close(a, b, tolerance); });
}

std::string element_text(const Tensor& tensor, std::int64_t position) {
  if (tensor.dtype() == DType::string) return quote(tensor.data<std::string>()[position]);
  if (!is_float(tensor.dtype())) return cat(tensor.cast(i64).data<std::int64_t>()[position]);
  std::ostringstream text;
  text.precision(12);
  text << tensor.cast(f64).data<double>()[position];
  return text.str();
}

}  // namespace

double tolerance_of(DType dtype) {
  switch (real_type_of(dtype)) {
    case f64: return 1e-8;
    case f32: return 2e-5;
    case f16: return 4e-3;
    case bf16: return 3e-2;
    default: return 0;
  }
}

void require_close(const Tensor& actual, const Tensor& expected, double tolerance,
                   std::string_view what) {
  require(actual.dtype() == expected.dtype() && actual.shape() == expected.shape(), what, " is ",
          type_text(actual), ", expected ", type_text(expected));
  if (is_complex(actual.dtype()))
    return require_close(real_view(actual), real_view(expected), tolerance, what);
  const std::int64_t position = first_difference(actual, expected, tolerance);
  if (position < 0) return;
  fail(Code::invalid_argument, "element ", position, " of ", what, ", a ", type_text(actual),
       ", is ", element_text(actual, position), ", expected ", element_text(expected, position));
}

}  // namespace weft::testing
