// The parts of Features that build graphs.

#include "svm/features.h"
#include "weft/graph.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/sparse.h"

namespace weft::svm {
namespace {

using Kind = Kernel::Kind;

Value power(const Value& base, int degree) {
  if (degree <= 1) return degree == 0 ? ones_like(base) : base;
  const Value even = square(power(base, degree / 2));
  return degree % 2 == 0 ? even : even * base;
}

}  // namespace

Values Features::constants(Graph graph, const Rows& reference) const {
  Values parts;
  // Graph::constant would copy them.
  for (const Tensor& part : pack(reference, 0, reference.size()))
    parts.push_back(graph.apply("Const", {}, {{"value", part}, {"dtype", part.dtype()}})[0]);
  return parts;
}

Values Features::inputs(Graph graph) const {
  const Value norms = graph.input("norms", dtype_, {dynamic});
  if (is_dense_) return {norms, graph.input("matrix", dtype_, {dynamic, std::ssize(indices_)})};
  return {norms, graph.input("starts", i64, {dynamic}), graph.input("columns", i32, {dynamic}),
          graph.input("values", dtype_, {dynamic})};
}

Values Features::from_matrix(const Value& matrix, int first_index) const {
  Graph graph = matrix.graph();
  const Tensor means(f64, {matrix.shape()[1]});
  for (const auto& [column, mean] : shifts_)
    means.data<double>()[indices_[column] - first_index] = mean;
  const Value shifted = cast(matrix - graph.constant(means), dtype_);
  return {sum(square(shifted), {.axes = Dims{1}}),
          gather(shifted, graph.constant(Tensor::of(indices_)) - first_index, 1)};
}

Value Features::kernel(const Side& a, const Side& b) const {
  const auto taken = [](const Side& side, const Value& all) {
    return side.chosen ? gather(all, side.chosen) : all;
  };
  const auto sparse = [&](const Side& side) {
    return SparseMatrix{side.parts[1], side.parts[2], side.parts[3], std::ssize(indices_),
                        side.chosen};
  };
  if (kernel_.kind == Kind::precomputed)
    return gather(taken(a, a.parts[1]),
                  taken(b, a.parts[0].graph().constant(Tensor::of(serial_columns_))), 1);

  const Value products =
      is_dense_ ? matmul(taken(a, a.parts[1]), taken(b, b.parts[1]), {.transpose_b = true})
                : matmul_transposed(sparse(a), sparse(b));
  if (kernel_.kind == Kind::linear) return products;
  if (kernel_.kind == Kind::rbf) {
    const Value distances =
        expand_dims(taken(a, a.parts[0]), 1) + taken(b, b.parts[0]) - 2 * products;
    return exp(-kernel_.gamma * maximum(distances, 0));
  }
  const Value argument = kernel_.gamma * products + kernel_.coef0;
  return kernel_.kind == Kind::sigmoid ? tanh(argument) : power(argument, kernel_.degree);
}

}  // namespace weft::svm
