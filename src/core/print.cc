#include <charconv>
#include <ostream>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/object.h"
#include "core/tensors.h"

namespace weft {
namespace {

constexpr int64_t max_printed_whole = 1000;
constexpr int64_t printed_at_each_end = 3;

template <class T>
std::string number_text(T value) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value).ptr};
}

template <class T>
std::string complex_text(std::complex<T> value) {
  const std::string imaginary = number_text(value.imag());
  return cat(number_text(value.real()), imaginary.starts_with('-') ? "" : "+", imaginary, 'i');
}

std::string element_text(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == c64) return complex_text(tensor.data<std::complex<float>>()[index]);
  if (tensor.dtype() == c128) return complex_text(tensor.data<std::complex<double>>()[index]);
  if (tensor.dtype() == DType::string) return quote(tensor.data<std::string>()[index]);
  if (is_handle(tensor.dtype())) {
    const std::shared_ptr<Object>& object = objects_of(tensor)[index];
    return cat('<', object ? object->kind() : "nothing", '>');
  }
  return visit_plain(tensor.dtype(), [&]<class T>(T) -> std::string {
    const T value = tensor.data<T>()[index];
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      return number_text(value);
    } else {
      return cat(double{static_cast<float>(value)});
    }
  });
}

void print_from(std::ostream& out, const Tensor& tensor, int axis, int64_t start) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) {
    out << element_text(tensor, start);
    return;
  }
  const bool is_last = axis + 1 == shape.rank();
  const std::string separator = is_last ? ", " : ",\n" + std::string(axis + 1, ' ');
  const int64_t skip_to = shape[axis] - printed_at_each_end;
  out << '[';
  for (int64_t i = 0; i < shape[axis]; ++i) {
    if (i > 0) out << separator;
    if (i == printed_at_each_end && i < skip_to && shape.count() > max_printed_whole) {
      out << "..." << separator;
      i = skip_to;
    }
    print_from(out, tensor, axis + 1, start + i * product(shape.dims(), axis + 1));
  }
  out << ']';
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor) return out << "no tensor";
  out << type_text(tensor);
  if (tensor.count() == 0) return out;
  out << (tensor.shape().rank() > 1 ? '\n' : ' ');
  print_from(out, tensor, 0, 0);
  return out;
}

}  // namespace weft
