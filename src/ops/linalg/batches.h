#pragma once

// What the ops on batches of matrices have in common.

#include <absl/functional/function_ref.h>

#include "ops/linalg/dense.h"
#include "ops/op_kit.h"

namespace weft::linalg {

// Checks that an input holds matrices, and gives the axes before the last two.
Dims batch_of(const Inference& op, int input);
// Checks that they are square too, and gives their size.
int64_t order_of(const Inference& op, int input);
// The shape rule of an op that turns square matrices into others of their size.
Shapes square_matrices(Inference& op);

// An f64 tensor, as the matrices that the axes from `batch_rank` on hold.
class Batch {
 public:
  // Its members share the threads, or if they are few, each has them all in turn.
  Batch(const Tensor& tensor, int batch_rank, int threads);

  Matrix operator[](int64_t member) const;
  const Tensor& tensor() const { return tensor_; }
  void for_ranges(absl::FunctionRef<void(int64_t first, int64_t last)> work) const;

 private:
  Tensor tensor_;
  Matrix first_;
  int64_t count_;
  int threads_;
};

// Calls `compute` with each matrix of input 0 and its part of each output, all in f64.
// An output that is not wanted has the shape [0], and its parts are empty.
Tensors for_each_matrix(const HostCall& op, void (*compute)(Matrix a, const Matrix* outputs));

// The host function of an op that takes complex matrices too.
template <void (*of_real)(Matrix a, const Matrix* outputs),
          Tensors (*of_complex)(const HostCall& op)>
Tensors factoring(HostCall& op) {
  return is_complex(op.dtype(0)) ? of_complex(op) : for_each_matrix(op, of_real);
}

// For gradients.

inline constexpr MatmulOptions left_transposed = {.transpose_a = true};
inline constexpr MatmulOptions right_transposed = {.transpose_b = true};

Value transposed(const Value& x);
// The conjugate transpose, and the products a' b and a b' with it.
Value adjoint(const Value& x);
Value adjoint_times(const Value& a, const Value& b);
Value times_adjoint(const Value& a, const Value& b);
// With the diagonal.
Value lower_triangle(const Value& x);
Value upper_triangle(const Value& x);
Value solve_triangular(const Value& a, const Value& b, bool is_lower, bool is_transposed);

// Graphs from before 2017 have ops for batches, with "Batch" before today's names.
#define WEFT_WITH_BATCH_VERSION(define, schema) define(schema), define("Batch" schema)

}  // namespace weft::linalg
