#include "svm/checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::svm {
namespace {

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

bool are_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check(const Kernel& kernel) {
  expect(kernel.gamma >= 0 && std::isfinite(kernel.gamma + kernel.coef0),
         "gamma must not be negative, and it and coef0 must be finite");
  expect(kernel.degree >= 0, "the degree must not be negative");
}

}  // namespace

void check(const Rows& rows) {
  expect(!rows.starts.empty() && rows.starts[0] == 0 && std::ranges::is_sorted(rows.starts) &&
             rows.starts.back() == std::ssize(rows.indices) &&
             rows.indices.size() == rows.values.size(),
         "the rows' starts must rise from 0 to the number of their indices and values");
  expect(rows.size() < 1 << 30, "there must be fewer than 2^30 rows");
  for (int64_t row = 0; row < rows.size(); ++row) {
    bool is_good = true;
    for (int64_t entry = rows.starts[row], previous = -1; entry < rows.starts[row + 1];
         previous = rows.indices[entry++])
      is_good &= rows.indices[entry] > previous && std::isfinite(rows.values[entry]);
    if (!is_good)
      expect(false,
             "row " + std::to_string(row + 1) + " must have rising indices and finite values");
  }
}

void check(const Data& data) {
  check(data.rows);
  expect(!data.labels.empty() && std::ssize(data.labels) == data.rows.size() &&
             are_finite(data.labels),
         "there must be at least one row, and a finite label for each");
}

void check(const Options& options) {
  check(options.kernel);
  expect(is_positive(options.c), "C must be positive");
  expect(options.nu > 0 && options.nu <= 1, "nu must be over 0, and at most 1");
  expect(options.epsilon == 0 || is_positive(options.epsilon), "epsilon must not be negative");
  expect(is_positive(options.tolerance), "the tolerance must be positive");
  expect(options.cache_bytes > 0, "the cache's size must be positive");
  for (const auto& [label, weight] : options.class_weights)
    expect(is_positive(weight),
           "the weight of class " + std::to_string(label) + " must be positive");
}

void check(const Model& model) {
  check(model.kernel);
  check(model.vectors);
  const std::size_t classes = model.has_classes() ? model.labels.size() : 2,
                    pairs = classes * (classes - 1) / 2;
  expect(classes > 0, "the model has no labels");
  expect(model.rho.size() == pairs, "the model needs " + std::to_string(pairs) + " values of rho");
  expect(model.coefficients.size() == model.vectors.size() * (classes - 1),
         "the model's coefficients do not fit its vectors");
  expect(are_finite(model.coefficients) && are_finite(model.rho),
         "the model's coefficients and rho must be finite");
  expect((model.probability_a.empty() || model.probability_a.size() == pairs) &&
             model.probability_b.size() == (model.has_classes() ? model.probability_a.size() : 0),
         "the model's probA and probB do not fit its classes");
  expect(model.density_marks.empty() ||
             (model.type == Type::one_class && model.density_marks.size() == 10 &&
              are_finite(model.density_marks)),
         "prob_density_marks must be ten finite numbers, in a one-class model");
  expect(!model.has_classes() ||
             (model.counts.size() == classes && std::ranges::min(model.counts) >= 0 &&
              std::reduce(model.counts.begin(), model.counts.end()) == model.vectors.size()),
         "the model's numbers of vectors for each class do not add up");
}

}  // namespace weft::svm
