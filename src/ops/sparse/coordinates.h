#pragma once

// A sparse tensor is three inputs: a matrix with a row of coordinates for each entry, the entries'
// values, and the sizes of the dense tensor. Those sizes may multiply to more than an i64 holds.

#include <span>

#include "graph/build/backward.h"
#include "graph/op/host_call.h"

namespace weft {

// What a shape rule knows of a sparse tensor. Either may be `dynamic`.
struct SparseExtent {
  int64_t entries = dynamic;
  int64_t rank = dynamic;

  // The shapes of its indices, values and sizes.
  Shapes shapes() const { return {Shape{entries, rank}, Shape{entries}, Shape{rank}}; }
};

// Checks that three inputs agree. They are `stride` apart, from `first`.
SparseExtent sparse_extent(const Inference& op, int first, int stride = 1);

// A matrix of coordinates in host memory.
class Coordinates {
 public:
  using Row = std::span<const int64_t>;

  explicit Coordinates(Tensor indices);
  // Throws unless every entry lies within `sizes`.
  Coordinates(Tensor indices, const Dims& sizes);

  int64_t count() const { return count_; }
  Row operator[](int64_t entry) const { return all_.subspan(entry * rank_, rank_); }

  // The entries in row-major order. Equal ones keep theirs.
  Dims sorted_order() const;
  // Throws unless the entries are in that order already, and distinct.
  void require_sorted() const;

 private:
  Tensor indices_;
  Row all_;
  int64_t count_;
  int64_t rank_;
};

// Row-major order.
bool precedes(Coordinates::Row a, Coordinates::Row b);

// The gradient of `values`, for an op that only moves them: output element i came from the element
// `sources[i]` of `values`, or from none if that is negative.
Value moved_back(const Value& dy, const Value& sources, const Value& values);

// The same, finding the sources by running the op again with positions as input `values`.
Values moved_values_gradient(const Backward& op, int values, int output);

}  // namespace weft
