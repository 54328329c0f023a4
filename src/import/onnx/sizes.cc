#include "import/onnx/sizes.h"

#include <algorithm>

#include "import/onnx/arrays.h"

namespace weft::onnx {
namespace {

Size computed(const char* op, const Size& a, const Size& b) {
  const Graph graph = (a.is_known() ? b : a).computed().graph();
  return Size(call(op, {a.in(graph), b.in(graph)}));
}

bool are_known(const Size& a, const Size& b) { return a.is_known() && b.is_known(); }

// Takes the result of one of the compiler's checked operations.
Size unless_overflowed(bool has_overflowed, const int64_t& result) {
  require(!has_overflowed, "a size is too large");
  return result;
}

}  // namespace

Value Size::in(Graph graph) const {
  return value_ ? value_ : constant(graph, Tensor::scalar(literal_));
}

Size operator+(const Size& a, const Size& b) {
  if (int64_t sum = 0; are_known(a, b))
    return unless_overflowed(__builtin_add_overflow(a.known(), b.known(), &sum), sum);
  return a.is(0) ? b : b.is(0) ? a : computed("AddV2", a, b);
}

Size operator-(const Size& a, const Size& b) {
  if (int64_t rest = 0; are_known(a, b))
    return unless_overflowed(__builtin_sub_overflow(a.known(), b.known(), &rest), rest);
  return b.is(0) ? a : computed("Sub", a, b);
}

Size operator*(const Size& a, const Size& b) {
  if (int64_t product = 0; are_known(a, b))
    return unless_overflowed(__builtin_mul_overflow(a.known(), b.known(), &product), product);
  return a.is(1) ? b : b.is(1) ? a : computed("Mul", a, b);
}

Size operator/(const Size& a, const Size& b) {
  require(!b.is_known() || b.known() > 0, "cannot divide a size by ", b.known());
  if (are_known(a, b)) return a.known() / b.known() - (a.known() % b.known() < 0 ? 1 : 0);
  return b.is(1) ? a : computed("FloorDiv", a, b);
}

Size divided_up(const Size& a, const Size& b) { return (a + (b - 1)) / b; }

Size greater_of(const Size& a, const Size& b) {
  return are_known(a, b) ? std::max(a.known(), b.known()) : computed("Maximum", a, b);
}

Size lesser_of(const Size& a, const Size& b) {
  return are_known(a, b) ? std::min(a.known(), b.known()) : computed("Minimum", a, b);
}

Size product_of(const Sizes& sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = product * size;
  return product;
}

Sizes chain(std::initializer_list<Sizes> parts) {
  Sizes all;
  for (const Sizes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Sizes sizes_from(const Dims& literals) { return {literals.begin(), literals.end()}; }

std::optional<Dims> known_sizes(const Sizes& sizes) {
  Dims literals;
  for (const Size& size : sizes) {
    if (!size.is_known()) return std::nullopt;
    literals.push_back(size.known());
  }
  return literals;
}

Shape shape_from(const Sizes& sizes) {
  Dims dims;
  for (const Size& size : sizes) dims.push_back(std::max(size.known(), dynamic));
  return dims;
}

Value packed(Graph graph, const Sizes& sizes) {
  if (const auto literals = known_sizes(sizes)) return constant(graph, Tensor::of(*literals));
  Values scalars;
  for (const Size& size : sizes) scalars.push_back(size.in(graph));
  return stack(scalars);
}

int rank_of(const Value& x) {
  if (!x.shape().has_rank())
    fail(Code::unimplemented, "needs to know the rank of ", quote(x.name()),
         " before it runs; declare that tensor's shape in the file");
  return x.shape().rank();
}

int axis_of(const Value& x, int64_t axis) {
  const bool needs_no_rank = !x.shape().has_rank() && axis >= 0 && axis < max_rank;
  return needs_no_rank ? static_cast<int>(axis) : normalize_axis(axis, rank_of(x));
}

Size dim(const Value& x, int64_t axis) {
  if (x.shape().has_rank() && x.shape()[axis] != dynamic) return x.shape()[axis];
  return Size(element(shape_vector(x), 0, axis));
}

Sizes dims(const Value& x, int first, int last) {
  const int rank = rank_of(x);
  const auto within = [&](int axis) { return std::clamp(axis < 0 ? axis + rank : axis, 0, rank); };
  Sizes sizes;
  for (int axis = within(first); axis < within(last); ++axis) sizes.push_back(dim(x, axis));
  return sizes;
}

}  // namespace weft::onnx
