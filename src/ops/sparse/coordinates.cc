#include "ops/sparse/coordinates.h"

#include <algorithm>
#include <numeric>

#include "ops/array/partial_shapes.h"
#include "ops/array/shape_arithmetic.h"

namespace weft {

SparseExtent sparse_extent(const Inference& op, int first, int stride) {
  op.require_rank(first, 2);
  const Shape indices = op.shape(first).has_rank() ? op.shape(first) : with_rank(2);
  const int64_t entries = length_of(op, first + stride);
  const int64_t rank = length_of(op, first + 2 * stride);
  require(indices.compatible_with({entries, rank}), op.name(first),
          " must have a row for each value and a column for each axis, ", Shape{entries, rank},
          ", got ", indices);
  return {merge_sizes(entries, indices[0]), merge_sizes(rank, indices[1])};
}

Coordinates::Coordinates(Tensor indices)
    : indices_(std::move(indices)),
      all_(indices_.data<int64_t>()),
      count_(indices_.shape()[0]),
      rank_(indices_.shape()[1]) {}

Coordinates::Coordinates(Tensor indices, const Dims& sizes) : Coordinates(std::move(indices)) {
  for (const int64_t size : sizes) require(size >= 0, "a size is negative in the shape ", sizes);
  for (int64_t entry = 0; entry < count_; ++entry) {
    for (int64_t axis = 0; axis < rank_; ++axis) {
      const int64_t index = (*this)[entry][axis];
      require(index >= 0 && index < sizes[axis], "index ", index, " is out of range for axis ",
              axis, " of size ", sizes[axis]);
    }
  }
}

Dims Coordinates::sorted_order() const {
  Dims order(count_);
  std::iota(order.begin(), order.end(), 0);
  const auto is_before = [this](int64_t a, int64_t b) { return precedes((*this)[a], (*this)[b]); };
  if (!std::ranges::is_sorted(order, is_before)) std::ranges::stable_sort(order, is_before);
  return order;
}

void Coordinates::require_sorted() const {
  for (int64_t entry = 1; entry < count_; ++entry) {
    require(precedes((*this)[entry - 1], (*this)[entry]), "entry ", entry,
            " is repeated or out of order");
  }
}

bool precedes(Coordinates::Row a, Coordinates::Row b) {
  return std::ranges::lexicographical_compare(a, b);
}

Value moved_back(const Value& dy, const Value& sources, const Value& values) {
  return reshape(call("UnsortedSegmentSum", {dy, sources, count_of(values)}), shape_of(values));
}

Values moved_values_gradient(const Backward& op, int values, int output) {
  Values inputs = op.ins();
  inputs[values] = positions_of(op.in(values));
  const Value sources = apply(op.node().op_name, inputs, op.attrs({"OUTPUT_RAGGED_RANK"}))[output];
  Values gradients(op.input_count());
  gradients[values] = moved_back(op.dy(output), sources, op.in(values));
  return gradients;
}

}  // namespace weft
