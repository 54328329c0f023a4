#include <algorithm>

#include "core/dtypes.h"
#include "ops/op_case.h"

namespace weft::testing {
namespace {

using Arguments = std::vector<double>;

// Spelled out here, so that no reference relies on the library's own broadcasting.
Shape broadcast_shape(const Tensors& tensors) {
  Dims result;
  for (const Tensor& tensor : tensors) {
    const Dims& dims = tensor.shape().dims();
    if (dims.size() > result.size()) result.insert(result.begin(), dims.size() - result.size(), 1);
    std::transform(
        dims.rbegin(), dims.rend(), result.rbegin(), result.rbegin(),
        [](std::int64_t size, std::int64_t so_far) { return size == 1 ? so_far : size; });
  }
  return result;
}

double at_broadcast(const Tensor& tensor, const Dims& index) {
  Dims own(index.end() - tensor.shape().rank(), index.end());
  for (int axis = 0; axis < tensor.shape().rank(); ++axis) own[axis] %= tensor.shape()[axis];
  return at(tensor, own);
}

Reference elementwise(std::size_t arity, std::function<double(const Arguments&)> function) {
  return [=](const Tensors& inputs, const Attrs&) -> Tensors {
    require(inputs.size() == arity, "the reference takes ", arity, " inputs, got ", inputs.size());
    return {tabulate(broadcast_shape(inputs), [&](const Dims& index) {
      Arguments arguments;
      for (const Tensor& input : inputs) arguments.push_back(at_broadcast(input, index));
      return function(arguments);
    })};
  };
}

}  // namespace

Reference each(std::function<double(double)> function) {
  return elementwise(1, [=](const Arguments& x) { return function(x[0]); });
}

Reference each(std::function<double(double, double)> function) {
  return elementwise(2, [=](const Arguments& x) { return function(x[0], x[1]); });
}

Reference each(std::function<double(double, double, double)> function) {
  return elementwise(3, [=](const Arguments& x) { return function(x[0], x[1], x[2]); });
}

Tensor tabulate(const Shape& shape, const std::function<double(const Dims& index)>& function) {
  Tensor result(f64, shape);
  double* next = result.data<double>().data();
  for_each_index(shape, [&](const Dims& index) { *next++ = function(index); });
  return result;
}

double at(const Tensor& tensor, const Dims& index) {
  const Dims& dims = tensor.shape().dims();
  bool is_inside = index.size() == dims.size();
  std::int64_t flat = 0;
  for (std::size_t axis = 0; is_inside && axis < dims.size(); ++axis) {
    is_inside = index[axis] >= 0 && index[axis] < dims[axis];
    flat = flat * dims[axis] + index[axis];
  }
  require(is_inside, "the reference reads ", index, " of a tensor of shape ", tensor.shape());
  double element = 0;
  converter(tensor.dtype(), f64)(&tensor.bytes()[flat * size_of(tensor.dtype())], &element, 1);
  return element;
}

void for_each_index(const Shape& shape, const std::function<void(const Dims& index)>& visit) {
  const Dims& dims = shape.dims();
  Dims index(dims.size());
  for (std::int64_t visited = 0; visited < shape.count(); ++visited) {
    visit(index);
    for (std::size_t axis = dims.size(); axis-- > 0 && ++index[axis] == dims[axis];) {
      index[axis] = 0;
    }
  }
}

}  // namespace weft::testing
