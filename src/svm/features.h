#pragma once

#include "svm/checks.h"

namespace weft::svm {

// How rows become tensors, and their kernel a graph. It is chosen for one set of rows, the
// reference: the training data, or a model's vectors.
class Features {
 public:
  enum class Form { by_density, dense };

  // The kernel is computed in float32, unless its rounding could exceed `error`.
  Features(const Rows& reference, Kernel kernel, double error, Form form = Form::by_density);

  // The squared norms, and then a matrix, or the three parts of a sparse one.
  Tensors pack(const Rows& rows, int64_t first, int64_t last) const;
  // The same as constants, for all of the reference, and as inputs.
  Values constants(Graph graph, const Rows& reference) const;
  Values inputs(Graph graph) const;
  // For the dense form: from f64 rows whose first column has this index.
  Values from_matrix(const Value& matrix, int first_index) const;

  // Packed rows, or only those at `chosen`.
  struct Side {
    Values parts;
    Value chosen;
  };
  // The kernel of each row of `a` with each of `b`, which must be of the reference.
  Value kernel(const Side& a, const Side& b) const;

  // The indices of the features that the reference has.
  const std::vector<std::int32_t>& indices() const { return indices_; }
  // Multiplications for one value of the kernel.
  double cost() const { return is_dense_ ? double(indices_.size()) : 4 * row_length_; }

 private:
  void find_indices(const std::vector<std::int32_t>& all);
  void find_serial_numbers(const Rows& reference);
  void find_shifts(const Rows& reference);
  double magnitude(const Rows& reference) const;
  int column_of(std::int32_t index) const;
  template <class Visitor>
  double shift_row(const Rows& rows, int64_t row, Visitor visit) const;
  template <class T>
  Tensors pack_as(const Rows& rows, int64_t first, int64_t last) const;

  Kernel kernel_;
  std::vector<std::int32_t> indices_;
  // Each index's column or -1, unless they are too far apart for a table.
  std::vector<int> columns_;
  // Distances do not change when a mean is taken away, but their rounding does. In order of
  // columns.
  std::vector<std::pair<int, double>> shifts_;
  // For a precomputed kernel, the column of each row of the reference.
  std::vector<int> serial_columns_;
  double row_length_ = 0;
  bool is_dense_ = true;
  DType dtype_ = f64;
};

}  // namespace weft::svm
