#include "graph/ir/types.h"

#include "core/dims.h"

namespace weft {

bool same_type(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.shape != b.shape) return false;
  return a.content && b.content ? same_type(*a.content, *b.content) : a.content == b.content;
}

TensorType common_type(const TensorType& a, const TensorType& b) {
  TensorType common{a.dtype, common_shape(a.shape, b.shape)};
  if (a.content && b.content && a.content->dtype == b.content->dtype) {
    common.content = std::make_shared<const TensorType>(common_type(*a.content, *b.content));
  }
  return common;
}

TensorType refined_type(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || !a.shape.compatible_with(b.shape)) return a;
  TensorType both{a.dtype, merge_shapes(a.shape, b.shape, "they"),
                  a.content ? a.content : b.content};
  if (a.content && b.content) {
    both.content = std::make_shared<const TensorType>(refined_type(*a.content, *b.content));
  }
  return both;
}

}  // namespace weft
