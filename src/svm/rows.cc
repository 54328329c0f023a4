// Making and scaling rows.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "svm/checks.h"

namespace weft::svm {
namespace {

using Range = Scaling::Range;

double mapped(double value, Range from, Range to) {
  if (value == from.low) return to.low;
  if (value == from.high) return to.high;
  return to.low + (to.high - to.low) * (value - from.low) / (from.high - from.low);
}

void add_entry(Rows& rows, std::int32_t index, double value) {
  if (value == 0) return;
  rows.indices.push_back(index);
  rows.values.push_back(value);
}

}  // namespace

void Rows::append(const Rows& from, int64_t row) {
  expect(row >= 0 && row < from.size() && &from != this, "there is no such row in the other rows");
  indices.insert(indices.end(), from.indices.begin() + from.starts[row],
                 from.indices.begin() + from.starts[row + 1]);
  values.insert(values.end(), from.values.begin() + from.starts[row],
                from.values.begin() + from.starts[row + 1]);
  starts.push_back(std::ssize(values));
}

Rows rows_of(const Tensor& matrix) {
  expect(matrix.shape().rank() == 2 && matrix.shape()[1] < INT32_MAX,
         "features must be a matrix, got " + to_string(matrix.shape()));
  Rows rows;
  for (int64_t row = 0; row < matrix.shape()[0]; ++row) {
    const Tensor wide = matrix.rows(row, 1).cast(f64);
    for (std::int32_t index = 1; const double value : wide.data<double>())
      add_entry(rows, index++, value);
    rows.starts.push_back(std::ssize(rows.values));
  }
  return rows;
}

Scaling find_scaling(const Data& data, Range to, std::optional<Range> labels_to) {
  check(data);
  expect(to.low < to.high && (!labels_to || labels_to->low < labels_to->high),
         "a lower limit must be below its upper one");
  std::unordered_map<std::int32_t, std::pair<Range, int64_t>> seen;
  for (std::size_t entry = 0; entry < data.rows.values.size(); ++entry) {
    const double value = data.rows.values[entry];
    auto& [range, count] = seen[data.rows.indices[entry]];
    range = count++ == 0 ? Range{value, value}
                         : Range{std::min(range.low, value), std::max(range.high, value)};
  }
  Scaling scaling{to};
  for (auto& [index, found] : seen) {
    auto& [range, count] = found;
    if (count < data.rows.size()) range = {std::min(range.low, 0.0), std::max(range.high, 0.0)};
    if (range.low < range.high) scaling.features[index] = range;
  }
  const auto [low, high] = std::ranges::minmax(data.labels);
  if (labels_to) scaling.labels = {{low, high}, *labels_to};
  return scaling;
}

Data scaled(const Data& data, const Scaling& scaling) {
  check(data);
  // The features whose zeros do not stay zeros.
  std::map<std::int32_t, double> zeros;
  for (const auto& [index, range] : scaling.features) {
    if (range.low < range.high && mapped(0, range, scaling.to) != 0)
      zeros[index] = mapped(0, range, scaling.to);
  }
  Data result;
  for (int64_t row = 0; row < data.rows.size(); ++row) {
    const double label = data.labels[row];
    const bool scales_label =
        scaling.labels && (scaling.labels->first.low < scaling.labels->first.high ||
                           label == scaling.labels->first.low);
    result.labels.push_back(
        scales_label ? mapped(label, scaling.labels->first, scaling.labels->second) : label);
    auto zero = zeros.begin();
    for (int64_t entry = data.rows.starts[row]; entry < data.rows.starts[row + 1]; ++entry) {
      const std::int32_t index = data.rows.indices[entry];
      for (; zero != zeros.end() && zero->first <= index; ++zero) {
        if (zero->first < index) add_entry(result.rows, zero->first, zero->second);
      }
      const auto found = scaling.features.find(index);
      if (found != scaling.features.end() && found->second.low < found->second.high)
        add_entry(result.rows, index, mapped(data.rows.values[entry], found->second, scaling.to));
    }
    for (; zero != zeros.end(); ++zero) add_entry(result.rows, zero->first, zero->second);
    result.rows.starts.push_back(std::ssize(result.rows.values));
  }
  return result;
}

}  // namespace weft::svm
