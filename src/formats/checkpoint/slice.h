#pragma once

// The parts in which a checkpoint may hold a tensor.

#include <optional>
#include <string>
#include <string_view>

#include "weft/tensor.h"

namespace weft {
namespace proto {
class TensorSliceProto;
}

// A box within a tensor.
struct TensorSlice {
  static TensorSlice whole(const Shape& shape);
  bool operator==(const TensorSlice&) const = default;

  Dims starts;
  // `dynamic` stands for a whole axis.
  Dims lengths;
};

// The slice's own shape. Throws unless it lies within `whole`.
Shape shape_within(const TensorSlice& slice, const Shape& whole);

// What the Save and Restore ops spell as "4 5 0,2:-": rows 0 and 1 of a [4,5] tensor.
struct SliceSpec {
  Shape whole;
  TensorSlice slice;
};

// Nothing for the empty text, which means all of a tensor.
std::optional<SliceSpec> parse_slice_spec(std::string_view text);

TensorSlice from_proto(const proto::TensorSliceProto& slice);
void to_proto(const TensorSlice& slice, proto::TensorSliceProto& out);

// The key under which a slice is stored. It starts with a NUL.
std::string slice_key(std::string_view tensor, const TensorSlice& slice);

// These take slices with no `dynamic` length. The first gives nothing if they share no element.
std::optional<TensorSlice> overlap(const TensorSlice& a, const TensorSlice& b);
// Copies the elements of `box` between tensors whose first elements are at these positions.
void copy_box(const TensorSlice& box, const Tensor& from, const Dims& from_origin, const Tensor& to,
              const Dims& to_origin);

}  // namespace weft
