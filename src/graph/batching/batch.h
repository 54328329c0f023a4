#pragma once

// How vmap holds a value for many examples at once: along a new first axis. A batch of lists is one
// list, each of whose elements is a batch.

#include "graph/ir/node.h"
#include "weft/graph.h"

namespace weft {

// A batch of values, or the one value that all examples share.
struct Mapped {
  Value value;
  bool varies = false;
};

// Thrown where the examples cannot be held so, as when their shapes may differ. The whole function
// then runs in a loop.
struct NeedsLoop {};

// The examples of one vmap.
class Batch {
 public:
  // `witness` is any batch of tensors.
  explicit Batch(Value witness) : witness_(std::move(witness)) {}

  Graph graph() const { return witness_.graph(); }
  // The number of examples: as far as it is known now, and as an i32.
  std::int64_t known_size() const;
  Value size() const;

  // From what describes one example to what describes them all.
  Shape shape(const Shape& example) const;
  TensorType type(const TensorType& example) const;
  Value sizes(const Value& example) const;
  // The same for a list's `element_shape`, which may be -1.
  Value element_shape(const Value& example, DType dtype) const;

  // As a batch, even if it is shared.
  Value whole(const Mapped& x) const;

 private:
  Value repeated_list(const Value& list) const;

  Value witness_;
};

// The size of an axis as an i32, which is a constant if it is known.
Value size_at(const Value& x, int axis);
// An integer vector with the scalar `first` before its elements, in its own dtype.
Value prefixed(const Value& first, const Value& vector);
// The sizes of one example of a batch.
Value example_sizes(const Value& batch);
Shape example_shape(const Shape& batch);
// The rank must be known, unless the axis stays where it is.
Value with_axis_moved(const Value& x, int from, int to);

}  // namespace weft
