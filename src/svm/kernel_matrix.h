#pragma once

#include <span>

#include "svm/features.h"

namespace weft::svm {

// Numbers of rows.
using Ids = std::vector<int>;

// Computes blocks of the kernel among some rows, on whichever device suits. Thread-safe.
class KernelMatrix {
 public:
  KernelMatrix(const Rows& rows, const Kernel& kernel, double error, SessionOptions options);

  // Gets the values of `rows[row]` with `columns[first]` and those after it.
  using Sink =
      std::function<void(std::size_t row, std::size_t first, std::span<const float> values)>;
  void compute(const Ids& rows, const Ids& columns, const Sink& sink) const;

  // For each of `columns`, the sum of its values with `rows` times their weights.
  std::vector<double> weighted_sums(const Ids& rows, const std::vector<double>& weights,
                                    const Ids& columns) const;

  // Whether the whole kernel of so many rows takes only milliseconds.
  bool is_cheap(std::size_t rows) const { return double(rows * rows) * (cost_ + 30) <= 6e8; }

 private:
  double cost_;
  std::optional<Step> step_;
};

// For a small job, the CPU: starting a GPU would take longer.
SessionOptions suited_to(double multiplications, SessionOptions options);

}  // namespace weft::svm
