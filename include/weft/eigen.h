#pragma once

// Views between tensors and Eigen matrices. <weft/weft.h> leaves this header out, so that only
// the programs that include it need Eigen.

#include <Eigen/Core>

#include "weft/error.h"
#include "weft/tensor.h"

namespace weft {

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The elements of a matrix, or of a vector as one column. `tensor` must outlive the map.
template <Element T>
Eigen::Map<RowMajorMatrix<T>> as_eigen(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (shape.rank() != 1 && shape.rank() != 2) {
    throw Error(Code::invalid_argument,
                "as_eigen needs a vector or a matrix, got " + to_string(shape));
  }
  return {tensor.data<T>().data(), shape[0], shape.rank() == 2 ? shape[1] : 1};
}

// The elements of `matrix`, which must outlive the tensor.
template <Element T>
Tensor as_tensor(RowMajorMatrix<T>& matrix) {
  return Tensor::wrap(std::span<T>(matrix.data(), static_cast<std::size_t>(matrix.size())),
                      {matrix.rows(), matrix.cols()});
}

}  // namespace weft
