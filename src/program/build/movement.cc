// Views, and the copies that join them.

#include <algorithm>

#include "core/dtypes.h"
#include "program/build/layouts.h"

namespace weft {
namespace {

const View& view_of(Prim x) { return x.builder().view(x); }
Prim with_view(Prim x, View view) { return x.builder().add_view(std::move(view), x.dtype()); }

// Shape rules have checked the user's numbers, so these guard only against a wrong lowering.
template <class... Parts>
void expect(bool holds, const Parts&... message) {
  if (!holds) fail(Code::internal, "a lowering tried to ", message...);
}

View sliced(View view, const Dims& begin, const Dims& sizes, const Dims& steps = {}) {
  expect(begin.size() == view.dims.size() && sizes.size() == begin.size(), "slice ",
         view.dims.size(), " axes from ", begin);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0) continue;
    const int64_t step = steps.empty() || sizes[axis] == 1 ? 1 : steps[axis];
    const auto [low, high] = std::minmax({begin[axis], begin[axis] + (sizes[axis] - 1) * step});
    expect(sizes[axis] > 0 && low >= 0 && high < view.dims[axis], "slice ", sizes, " from ", begin,
           " of an axis of ", view.dims[axis]);
    view.offset += begin[axis] * view.strides[axis];
    view.strides[axis] *= step;
  }
  view.dims = sizes;
  return view;
}

// A new tensor, written part by part.
class Assembly {
 public:
  // It is laid out as the parts in `like` are.
  Assembly(const Prims& like, DType dtype, const Dims& dims)
      : program_(like[0].builder()),
        order_(like),
        dtype_(dtype),
        whole_(program_.add_temporary(dtype, order_.enter(dims))) {}

  void place(Prim part, const Dims& begin, const Dims& steps = {}) {
    if (part.count() == 0) return;
    part = order_.enter(cast(part, dtype_));
    sources_.push_back(view_of(part));
    targets_.push_back(sliced(whole_, order_.enter(begin), part.dims(), order_.enter(steps)));
  }

  Prim finish() {
    if (sources_.empty())
      return order_.leave(constant(program_, Tensor(dtype_, Dims(whole_.dims))));
    program_.emit(Copy(), std::move(sources_), std::move(targets_));
    return order_.leave(program_.add_view(whole_, dtype_));
  }

 private:
  ProgramBuilder& program_;
  AxisOrder order_;
  DType dtype_;
  View whole_;
  std::vector<View> sources_, targets_;
};

DType joint_dtype(const Prims& parts) {
  for (const Prim part : parts) {
    if (part.dtype() == parts[0].dtype()) continue;
    expect(arithmetic_dtype(part.dtype()) == f32 && arithmetic_dtype(parts[0].dtype()) == f32,
           "join ", parts[0].dtype(), " and ", part.dtype());
    return f32;
  }
  return parts[0].dtype();
}

}  // namespace

Prim reshape(Prim x, const Shape& shape) {
  if (x.shape() == shape) return x;
  expect(x.count() == shape.count(), "reshape ", x.shape(), " to ", shape);
  if (x.count() == 0) return constant(x.builder(), Tensor(x.dtype(), shape));
  const Prim image = x.builder().image_behind(x);
  if (auto view = image ? reshaped(view_of(image), shape.dims()) : std::nullopt)
    return with_view(x, std::move(*view));
  std::optional<View> view = reshaped(view_of(x), shape.dims());
  if (!view) return reshaped_copy(x, shape);
  const Prim result = with_view(x, std::move(*view));
  return image ? x.builder().with_image_behind(result, image) : result;
}

Prim expand_dims(Prim x, int axis) {
  Dims dims = x.dims();
  dims.insert(dims.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, dims);
}

Prim transpose(Prim x, const Dims& order) {
  expect(std::ssize(order) == x.rank(), "transpose ", x.shape(), " by ", order);
  View view = view_of(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int source = normalize_axis(order[axis], x.rank());
    view.dims[axis] = x.dims()[source];
    view.strides[axis] = view_of(x).strides[source];
  }
  return with_view(x, std::move(view));
}

Prim move_axis(Prim x, int from, int to) {
  Dims order = first_axes(x.rank());
  from = normalize_axis(from, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, order);
}

Prim broadcast_to(Prim x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int added = shape.rank() - x.rank();
  expect(added >= 0, "broadcast ", x.shape(), " to ", shape);
  View view = view_of(x);
  view.strides.insert(view.strides.begin(), added, 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dims()[axis] == shape[added + axis]) continue;
    expect(x.dims()[axis] == 1, "broadcast ", x.shape(), " to ", shape);
    view.strides[added + axis] = 0;
  }
  view.dims = shape.dims();
  return with_view(x, std::move(view));
}

Prim slice(Prim x, const Dims& begin, const Dims& sizes, const Dims& steps) {
  if (product(sizes) == 0) return constant(x.builder(), Tensor(x.dtype(), sizes));
  return with_view(x, sliced(view_of(x), begin, sizes, steps));
}

Prim narrow(Prim x, int axis, int64_t begin, int64_t size, int64_t step) {
  axis = normalize_axis(axis, x.rank());
  Dims begins(x.rank()), sizes = x.dims(), steps(x.rank(), 1);
  begins[axis] = begin;
  sizes[axis] = size;
  steps[axis] = step;
  return slice(x, begins, sizes, steps);
}

Prim reverse(Prim x, int axis) { return narrow(x, axis, x.shape()[axis] - 1, x.shape()[axis], -1); }

Prim diagonal(Prim x, int first_axis, int second_axis) {
  const auto [low, high] =
      std::minmax({normalize_axis(first_axis, x.rank()), normalize_axis(second_axis, x.rank())});
  View view = view_of(x);
  view.dims.push_back(std::min(view.dims[low], view.dims[high]));
  view.strides.push_back(view.strides[low] + view.strides[high]);
  for (const int axis : {high, low}) {
    view.dims.erase(view.dims.begin() + axis);
    view.strides.erase(view.strides.begin() + axis);
  }
  return with_view(x, std::move(view));
}

Prim bitcast(Prim x, DType dtype, const Shape& shape) {
  const auto from = int64_t(size_of(x.dtype())), to = int64_t(size_of(dtype));
  expect(is_bytes(x.dtype()) && is_bytes(dtype) && x.count() * from == shape.count() * to, "view ",
         x.dtype(), x.shape(), " as ", dtype, shape);
  if (!is_dense(view_of(x)) || view_of(x).offset * from % to != 0) x = x.builder().copy(x);
  View view = dense_view(view_of(x).buffer, dtype, shape.dims());
  view.offset = view_of(x).offset * from / to;
  return x.builder().add_view(std::move(view), dtype);
}

Prim windows(Prim x, const Window& window, Term fill) {
  const Dims output = window.output_shape(x.shape(), x.shape()[-1]).dims();
  x = pad(x, joined({{0}, window.pad_before, {0}}), joined({{0}, window.pad_after, {0}}), fill);
  View view = view_of(x);
  view.dims = joined({subrange(output, 0, output.size() - 1), window.size, {output.back()}});
  for (int axis = 0; axis < window.rank(); ++axis) {
    view.strides.insert(view.strides.end() - 1, view.strides[axis + 1] * window.dilations[axis]);
    view.strides[axis + 1] *= window.strides[axis];
  }
  return with_view(x, std::move(view));
}

Prim concat(const Prims& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  axis = normalize_axis(axis, parts[0].rank());
  Dims dims = parts[0].dims();
  dims[axis] = 0;
  for (const Prim part : parts) dims[axis] = add_sizes(dims[axis], part.dims()[axis]);
  Assembly result(parts, joint_dtype(parts), dims);
  Dims begin(dims.size());
  for (const Prim part : parts) {
    result.place(part, begin);
    begin[axis] += part.dims()[axis];
  }
  return result.finish();
}

Prim pad(Prim x, const Dims& before, const Dims& after, Term fill) {
  Dims dims = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis)
    dims[axis] = add_sizes(dims[axis], add_sizes(before[axis], after[axis]));
  if (dims == x.dims()) return x;
  const Prim filler = full(x.builder(), x.dtype(), {}, fill);
  Assembly result({x}, x.dtype(), dims);
  // Each axis in turn takes its two borders off what is left to fill.
  Dims begin(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    dims[axis] = before[axis];
    result.place(broadcast_to(filler, dims), begin);
    begin[axis] = before[axis] + x.dims()[axis];
    dims[axis] = after[axis];
    result.place(broadcast_to(filler, dims), begin);
    begin[axis] = before[axis];
    dims[axis] = x.dims()[axis];
  }
  result.place(x, begin);
  return result.finish();
}

Prim update_slice(Prim base, Prim update, const Dims& begin, const Dims& steps) {
  if (update.count() == 0) return base;
  // A base that is more than one value repeated may be updated in place.
  const bool is_blank = collapsed(view_of(base)).strides == Axes{0};
  Assembly result({is_blank ? update : base}, joint_dtype({base, update}), base.dims());
  if (update.count() < base.count()) result.place(base, Dims(base.rank()));
  result.place(update, begin, steps);
  return result.finish();
}

}  // namespace weft
