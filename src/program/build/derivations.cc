#include "program/build/derivations.h"

#include <algorithm>

namespace weft {
namespace {

const View& view_of(Prim x) { return x.builder().view(x); }

// What `outer` would see if its buffer held the elements of `inner`, if strides can express that.
std::optional<View> composed(const View& outer, View inner) {
  inner = collapsed(std::move(inner));
  const Dims units = dense_strides(inner.dims);
  View result{inner.buffer, inner.dtype, inner.offset, outer.dims, Axes(outer.dims.size())};
  // The least and the greatest index that it reaches along each axis of `inner`.
  Dims least;
  for (std::size_t i = 0; i < units.size(); ++i) {
    least.push_back(outer.offset / units[i] % inner.dims[i]);
    result.offset += least[i] * inner.strides[i];
  }
  Dims greatest = least;
  for (std::size_t axis = 0; axis < outer.dims.size(); ++axis) {
    const int64_t stride = outer.strides[axis];
    if (outer.dims[axis] == 1 || stride == 0) continue;
    std::size_t i = 0;
    while (units[i] > std::abs(stride)) ++i;
    const int64_t step = stride / units[i];
    (step > 0 ? greatest : least)[i] += step * (outer.dims[axis] - 1);
    if (stride % units[i] != 0 || least[i] < 0 || greatest[i] >= inner.dims[i]) return std::nullopt;
    result.strides[axis] = step * inner.strides[i];
  }
  return result;
}

// The same elements, with the axes in the order of their strides.
View sorted_by_stride(const View& view) {
  Dims order = first_axes(int(view.dims.size()));
  std::ranges::sort(order, std::greater(), [&](int64_t axis) { return view.strides[axis]; });
  View sorted = view;
  for (std::size_t i = 0; i < order.size(); ++i) {
    sorted.dims[i] = view.dims[order[i]];
    sorted.strides[i] = view.strides[order[i]];
  }
  return sorted;
}

}  // namespace

Prim viewed_like(Prim x, Prim part) {
  ProgramBuilder& program = x.builder();
  std::optional<View> view = composed(view_of(x), view_of(part));
  if (!view) view = composed(view_of(x), view_of(program.copy(part)));
  return program.add_view(std::move(view).value(), part.dtype());
}

Prims operands_behind(Prim x, Fn fn) {
  const ProgramBuilder::Application* application = x.builder().application_behind(x);
  if (!application || application->fn != fn) return {};
  Prims operands;
  for (const Prim operand : application->operands) operands.push_back(viewed_like(x, operand));
  return operands;
}

Prim unrepeated(Prim x) {
  if (std::ranges::count(view_of(x).strides, 0) == 0) return x;
  View view = view_of(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (view.strides[axis] == 0) view.dims[axis] = std::min<int64_t>(view.dims[axis], 1);
  }
  return view.dims == x.dims() ? x : x.builder().add_view(std::move(view), x.dtype());
}

bool repeats_along(Prim x, int axis) {
  return x.shape()[axis] == 1 || view_of(x).strides[normalize_axis(axis, x.rank())] == 0;
}

std::optional<double> uniform_value(Prim x) {
  const Tensor known = x.builder().known_value(unrepeated(x));
  if (!known || known.count() == 0) return std::nullopt;
  const Tensor wide = known.cast(f64);
  const std::span<const double> numbers = wide.data<double>();
  if (std::ranges::count(numbers, numbers[0]) < wide.count()) return std::nullopt;
  return numbers[0];
}

Prim in_memory_order(Prim x, absl::FunctionRef<Prim(Prim)> each) {
  ProgramBuilder& program = x.builder();
  const View stored = sorted_by_stride(view_of(unrepeated(x)));
  if (!is_dense(stored)) return each(x);
  const Prim result = dense(each(program.add_view(collapsed(stored), x.dtype())));
  const View& flat = view_of(result);
  return program.add_view({flat.buffer, flat.dtype, flat.offset, x.dims(), view_of(x).strides},
                          result.dtype());
}

Prim cast_in_memory_order(Prim x, DType dtype) {
  return in_memory_order(x, [&](Prim elements) { return cast(elements, dtype); });
}

}  // namespace weft
