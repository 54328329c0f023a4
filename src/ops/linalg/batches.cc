#include "ops/linalg/batches.h"

#include <algorithm>

#include "core/threads.h"
#include "ops/array/host_arrays.h"
#include "weft/ops/complex.h"

namespace weft::linalg {
namespace {

Value band(const Value& x, int below, int above) {
  const auto count = [&](int diagonals) { return Operand(diagonals).resolve(x.graph(), i64); };
  return call("MatrixBandPart", {x, count(below), count(above)});
}

}  // namespace

Dims batch_of(const Inference& op, int input) {
  op.require_min_rank(input, 2);
  return subrange(op.shape(input).dims(), 0, op.rank(input) - 2);
}

int64_t order_of(const Inference& op, int input) {
  op.require_min_rank(input, 2);
  const Shape& shape = op.shape(input);
  require(sizes_match(shape[-2], shape[-1]), op.name(input), " must be square, got ", shape);
  return merge_sizes(shape[-2], shape[-1]);
}

Shapes square_matrices(Inference& op) {
  const int64_t order = order_of(op, 0);
  return {joined({batch_of(op, 0), {order, order}})};
}

Batch::Batch(const Tensor& tensor, int batch_rank, int threads)
    : tensor_(tensor), count_(product(tensor.shape().dims(), 0, batch_rank)), threads_(threads) {
  const Dims& dims = tensor.shape().dims();
  const int64_t rank = std::ssize(dims) - batch_rank;
  first_.elements = tensor.data<double>().data();
  first_.rows = rank == 2 ? dims[batch_rank] : 1;
  first_.columns = rank > 0 ? dims.back() : std::min<int64_t>(tensor.count(), 1);
  first_.threads = count_ < threads ? threads : 1;
}

Matrix Batch::operator[](int64_t member) const {
  return {first_.elements + member * first_.count(), first_.rows, first_.columns, first_.threads};
}

void Batch::for_ranges(absl::FunctionRef<void(int64_t, int64_t)> work) const {
  const double each = 100 + 0.2 * double(first_.count()) * double(first_.rows + 30);
  share_out(threads_ / first_.threads, each * double(count_), count_, work);
}

Tensors for_each_matrix(const HostCall& op, void (*compute)(Matrix a, const Matrix* outputs)) {
  const int batch_rank = op.rank(0) - 2;
  const Batch input(as_dtype(op.in(0), f64), batch_rank, op.threads());
  std::vector<Batch> outputs;
  bool is_empty = true;
  for (int i = 0; i < op.output_count(); ++i) {
    const bool is_wanted = op.out_shape(i) != Shape{0};
    outputs.emplace_back(Tensor(f64, op.out_shape(i)), is_wanted ? batch_rank : 0,
                         input[0].threads);
    is_empty &= op.out_shape(i).count() == 0;
  }
  input.for_ranges([&](int64_t first, int64_t last) {
    std::vector<Matrix> parts(outputs.size());
    for (int64_t member = first; member < last && !is_empty; ++member) {
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = outputs[i][member];
      compute(input[member], parts.data());
    }
  });
  Tensors results;
  for (int i = 0; i < op.output_count(); ++i) {
    results.push_back(as_dtype(outputs[i].tensor(), op.out_dtype(i)));
  }
  return results;
}

Value transposed(const Value& x) { return einsum("...ij->...ji", {x}); }
Value adjoint(const Value& x) { return transposed(conjugate(x)); }
Value adjoint_times(const Value& a, const Value& b) {
  return matmul(conjugate(a), b, left_transposed);
}
Value times_adjoint(const Value& a, const Value& b) {
  return matmul(a, conjugate(b), right_transposed);
}
Value lower_triangle(const Value& x) { return band(x, -1, 0); }
Value upper_triangle(const Value& x) { return band(x, 0, -1); }

Value solve_triangular(const Value& a, const Value& b, bool is_lower, bool is_transposed) {
  return call("MatrixTriangularSolve", {a, b}, {{"lower", is_lower}, {"adjoint", is_transposed}});
}

}  // namespace weft::linalg
