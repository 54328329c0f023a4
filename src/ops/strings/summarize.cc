#include "ops/strings/summarize.h"

#include <cstdio>
#include <cstdlib>

#include "core/dims.h"
#include "core/dtypes.h"

namespace weft {
namespace {

// With the digits that always survive a round trip from text, or if those lose it, with all.
std::string real_text(double value, bool is_double) {
  char text[32];
  std::snprintf(text, sizeof text, "%.*g", is_double ? 15 : 6, value);
  if ((is_double ? std::strtod(text, nullptr) : std::strtof(text, nullptr)) != value) {
    std::snprintf(text, sizeof text, "%.*g", is_double ? 17 : 9, value);
  }
  return text;
}

std::string element_text(const Tensor& element) {
  const DType dtype = element.dtype();
  if (dtype == DType::string) return quote(element.item<std::string>());
  if (is_handle(dtype)) return cat('<', dtype, '>');
  if (is_complex(dtype)) {
    const auto z = element.cast(c128).item<std::complex<double>>();
    return cat('(', real_text(z.real(), dtype == c128), ',', real_text(z.imag(), dtype == c128),
               ')');
  }
  if (is_float(dtype)) return real_text(element.cast(f64).item<double>(), dtype == f64);
  return dtype == u64 ? cat(element.item<std::uint64_t>()) : cat(element.cast(i64).item<int64_t>());
}

void append_summary(const Tensor& tensor, int64_t edge, int depth, std::string& text) {
  const Shape& shape = tensor.shape();
  if (shape.rank() == 0) {
    text += element_text(tensor);
    return;
  }
  const std::string gap =
      shape.rank() == 1 ? " " : std::string(shape.rank() - 1, '\n') + std::string(depth + 1, ' ');
  const Shape row_shape = subrange(shape.dims(), 1);
  text += '[';
  for (int64_t row = 0; row < shape[0]; ++row) {
    if (row > 0) text += gap;
    if (row == edge && shape[0] - edge > edge) {
      text += "...";
      row = shape[0] - edge - 1;
    } else {
      append_summary(tensor.rows(row, 1).reshaped(row_shape), edge, depth + 1, text);
    }
  }
  text += ']';
}

}  // namespace

std::string summarize(const Tensor& tensor, int64_t edge) {
  if (tensor.count() == 0) return "[]";
  std::string text;
  append_summary(tensor, edge, 0, text);
  return text;
}

}  // namespace weft
