#pragma once

// Sizes that may be known now or only as the graph runs, with one arithmetic for both.

#include <optional>

#include "core/dims.h"
#include "weft/graph.h"

namespace weft::onnx {

class Size {
 public:
  Size(int64_t literal = 0) : literal_(literal) {}
  // An i64 scalar.
  explicit Size(Value value) : value_(std::move(value)) {}

  bool is_known() const { return !value_; }
  bool is(int64_t literal) const { return is_known() && literal_ == literal; }
  // `dynamic` if it is not known.
  int64_t known() const { return is_known() ? literal_ : dynamic; }
  // False if it is known.
  const Value& computed() const { return value_; }
  Value in(Graph graph) const;

 private:
  int64_t literal_ = 0;
  Value value_;
};

using Sizes = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
// Rounds down. A known divisor must be positive.
Size operator/(const Size& a, const Size& b);
Size divided_up(const Size& a, const Size& b);
Size greater_of(const Size& a, const Size& b);
Size lesser_of(const Size& a, const Size& b);

Size product_of(const Sizes& sizes);
Sizes chain(std::initializer_list<Sizes> parts);
Sizes sizes_from(const Dims& literals);
// Empty unless all are known.
std::optional<Dims> known_sizes(const Sizes& sizes);
// With `dynamic` for each that is unknown or negative.
Shape shape_from(const Sizes& sizes);
// An i64 vector.
Value packed(Graph graph, const Sizes& sizes);

// Throws UNIMPLEMENTED if it is not known.
int rank_of(const Value& x);
// As one in [0, rank).
int axis_of(const Value& x, int64_t axis);
Size dim(const Value& x, int64_t axis);
// Those of the axes from `first` up to but not including `last`, as Python would slice them.
Sizes dims(const Value& x, int first = 0, int last = max_rank);

}  // namespace weft::onnx
