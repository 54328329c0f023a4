#include "svm/features.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace weft::svm {
namespace {

using Kind = Kernel::Kind;

// Above it, the dense product is faster, and takes at most three times the memory of the rows.
constexpr double dense_share = 0.15;
// Of one value of the kernel, times its magnitude.
constexpr double float_error = 1e-7;

template <class T>
Tensor tensor_of(std::vector<T> values) {
  const auto held = std::make_shared<std::vector<T>>(std::move(values));
  return Tensor::wrap(std::span(*held), {std::ssize(*held)}, held);
}

}  // namespace

Features::Features(const Rows& reference, Kernel kernel, double error, Form form)
    : kernel_(kernel) {
  if (kernel.kind == Kind::precomputed) {
    find_serial_numbers(reference);
    return;
  }
  find_indices(reference.indices);
  row_length_ = double(reference.values.size()) / double(std::max<int64_t>(reference.size(), 1));
  is_dense_ = form == Form::dense || row_length_ >= dense_share * double(indices_.size());
  if (kernel.kind == Kind::rbf) find_shifts(reference);
  if (float_error * magnitude(reference) <= error) dtype_ = f32;
}

void Features::find_indices(const std::vector<std::int32_t>& all) {
  const int64_t highest = all.empty() ? 0 : std::ranges::max(all);
  if (highest > 2 * std::ssize(all) + 4096) {
    const std::unordered_set<std::int32_t> distinct(all.begin(), all.end());
    indices_.assign(distinct.begin(), distinct.end());
    std::ranges::sort(indices_);
    return;
  }
  columns_.assign(highest + 1, -1);
  for (const std::int32_t index : all) columns_[index] = 0;
  for (std::int32_t index = 0; index <= highest; ++index) {
    if (columns_[index] < 0) continue;
    columns_[index] = static_cast<int>(indices_.size());
    indices_.push_back(index);
  }
}

void Features::find_serial_numbers(const Rows& reference) {
  std::vector<std::int32_t> numbers;
  for (int64_t row = 0; row < reference.size(); ++row) {
    const int64_t first = reference.starts[row];
    const double number = first < reference.starts[row + 1] && reference.indices[first] == 0
                              ? reference.values[first]
                              : 0;
    expect(number >= 1 && number <= INT32_MAX && number == std::floor(number),
           "row " + std::to_string(row + 1) +
               " of a precomputed kernel must start with 0:NUMBER, its number from 1 on");
    numbers.push_back(static_cast<std::int32_t>(number));
  }
  find_indices(numbers);
  for (const std::int32_t number : numbers) serial_columns_.push_back(column_of(number));
}

void Features::find_shifts(const Rows& reference) {
  std::vector<double> sums(indices_.size());
  std::vector<int64_t> counts(indices_.size());
  for (std::size_t entry = 0; entry < reference.values.size(); ++entry) {
    const int column = column_of(reference.indices[entry]);
    sums[column] += reference.values[entry];
    ++counts[column];
  }
  for (int column = 0; column < std::ssize(sums); ++column) {
    if (is_dense_ || 2 * counts[column] > reference.size())
      shifts_.emplace_back(column, sums[column] / double(reference.size()));
  }
}

int Features::column_of(std::int32_t index) const {
  if (!columns_.empty()) return index < std::ssize(columns_) ? columns_[index] : -1;
  const auto found = std::ranges::lower_bound(indices_, index);
  return found != indices_.end() && *found == index ? static_cast<int>(found - indices_.begin())
                                                    : -1;
}

// Visits the shifted row's columns in order, and gives its squared norm. That includes the features
// that the reference lacks.
template <class Visitor>
double Features::shift_row(const Rows& rows, int64_t row, Visitor visit) const {
  double norm = 0;
  const auto add = [&](int column, double value) {
    norm += value * value;
    if (column >= 0) visit(column, value);
  };
  auto shift = shifts_.begin();
  for (int64_t entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
    const int column = column_of(rows.indices[entry]);
    for (; shift != shifts_.end() && shift->first < column; ++shift)
      add(shift->first, -shift->second);
    const bool is_shifted = shift != shifts_.end() && shift->first == column;
    add(column, rows.values[entry] - (is_shifted ? shift++->second : 0));
  }
  for (; shift != shifts_.end(); ++shift) add(shift->first, -shift->second);
  return norm;
}

// What the rounding of the products is multiplied by on its way into the kernel.
double Features::magnitude(const Rows& reference) const {
  double norm = 0;
  for (int64_t row = 0; row < reference.size(); ++row)
    norm = std::max(norm, shift_row(reference, row, [](int, double) {}));
  expect(std::isfinite(norm), "the features are too large to square");
  // Beyond these, float32 would overflow or vanish.
  if (norm > 1e30 || norm < 1e-20) return HUGE_VAL;
  const double argument = kernel_.gamma * norm + std::abs(kernel_.coef0);
  if (kernel_.kind == Kind::linear) return norm;
  return kernel_.kind == Kind::polynomial ? kernel_.degree * std::pow(argument, kernel_.degree)
                                          : std::max(argument, 1.0);
}

template <class T>
Tensors Features::pack_as(const Rows& rows, int64_t first, int64_t last) const {
  std::vector<T> norms, values;
  if (is_dense_) {
    const Tensor matrix(dtype_, {last - first, std::ssize(indices_)});
    T* line = matrix.data<T>().data();
    for (int64_t row = first; row < last; ++row, line += indices_.size())
      norms.push_back(
          T(shift_row(rows, row, [&](int column, double value) { line[column] = T(value); })));
    return {tensor_of(std::move(norms)), matrix};
  }
  std::vector<int64_t> starts{0};
  std::vector<std::int32_t> columns;
  for (int64_t row = first; row < last; ++row) {
    norms.push_back(T(shift_row(rows, row, [&](int column, double value) {
      columns.push_back(column);
      values.push_back(T(value));
    })));
    starts.push_back(std::ssize(columns));
  }
  return {tensor_of(std::move(norms)), tensor_of(std::move(starts)), tensor_of(std::move(columns)),
          tensor_of(std::move(values))};
}

Tensors Features::pack(const Rows& rows, int64_t first, int64_t last) const {
  return dtype_ == f32 ? pack_as<float>(rows, first, last) : pack_as<double>(rows, first, last);
}

}  // namespace weft::svm
