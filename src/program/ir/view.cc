#include "program/ir/view.h"

#include <initializer_list>

namespace weft {
namespace {

void collapse(std::initializer_list<View*> views) {
  const Axes& dims = (*views.begin())->dims;
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t size = dims[axis];
    if (size == 1) continue;
    bool joins = kept > 0;
    for (const View* view : views) {
      joins = joins && view->strides[kept - 1] == view->strides[axis] * size;
    }
    if (!joins) ++kept;
    for (View* view : views) {
      view->dims[kept - 1] = joins ? view->dims[kept - 1] * size : size;
      view->strides[kept - 1] = view->strides[axis];
    }
  }
  for (View* view : views) {
    view->dims.resize(kept);
    view->strides.resize(kept);
    if (kept == 0) view->dims = view->strides = {1};
  }
}

}  // namespace

View dense_view(int buffer, DType dtype, const Axes& dims) {
  View view{buffer, dtype, 0, dims, dims};
  int64_t stride = 1;
  for (std::size_t axis = dims.size(); axis-- > 0;)
    stride = multiply_sizes(view.strides[axis] = stride, dims[axis]);
  return view;
}

bool is_dense(const View& view) {
  int64_t expected = 1;
  for (std::size_t axis = view.dims.size(); axis-- > 0;) {
    if (view.dims[axis] != 1 && view.strides[axis] != expected) return false;
    expected *= view.dims[axis];
  }
  return true;
}

View collapsed(View view) {
  collapse({&view});
  return view;
}

void collapse_together(View& a, View& b) { collapse({&a, &b}); }

std::optional<View> reshaped(const View& view, const Axes& dims) {
  const View runs = collapsed(view);
  View result{view.buffer, view.dtype, view.offset, dims, Axes(dims.size())};
  std::size_t run = 0;
  int64_t left = runs.dims[0];
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (left == 1) left = runs.dims[++run];
    if (left % dims[axis] != 0) return std::nullopt;
    left /= dims[axis];
    result.strides[axis] = runs.strides[run] * left;
  }
  return result;
}

}  // namespace weft
