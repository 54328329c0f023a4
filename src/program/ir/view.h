#pragma once

#include <optional>

#include "program/ir/axes.h"
#include "weft/dtype.h"

namespace weft {

// Elements of one buffer. The offset and strides count elements; a stride may be zero or negative.
struct View {
  int buffer = 0;
  DType dtype = f32;
  int64_t offset = 0;
  Axes dims;
  Axes strides;

  int64_t count() const { return product(dims); }
  bool operator==(const View&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const View& view) {
    return Hash::combine(std::move(hash), view.buffer, view.dtype, view.offset, view.dims,
                         view.strides);
  }
};

View dense_view(int buffer, DType dtype, const Axes& dims);

// Whether the elements lie side by side in row-major order.
bool is_dense(const View& view);

// The same elements in the same order, on as few axes as possible but at least one.
View collapsed(View view);
// The same for two views of equal dims, which keep equal dims.
void collapse_together(View& a, View& b);

// The same elements in the same order with other dims, if strides can express that.
std::optional<View> reshaped(const View& view, const Axes& dims);

}  // namespace weft
