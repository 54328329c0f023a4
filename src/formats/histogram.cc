#include "formats/histogram.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.h"

namespace weft {
namespace {

constexpr double greatest = std::numeric_limits<double>::max();

// TensorFlow's: a tenth apart from 1e-12 to 1e20, on both sides of zero.
std::vector<double> bucket_limits() {
  std::vector<double> limits = {-greatest, 0, greatest};
  for (double limit = 1e-12; limit < 1e20; limit *= 1.1) {
    limits.push_back(limit);
    limits.push_back(-limit);
  }
  std::ranges::sort(limits);
  return limits;
}

}  // namespace

void fill_histogram(std::span<const double> numbers, proto::Histogram& histogram) {
  static const std::vector<double> limits = bucket_limits();
  std::vector<double> counts(limits.size());
  histogram.set_min(greatest);
  histogram.set_max(-greatest);
  histogram.set_num(static_cast<double>(numbers.size()));
  for (const double number : numbers) {
    require(std::isfinite(number), "a histogram's values must be finite, got ", number);
    ++counts[std::upper_bound(limits.begin(), limits.end() - 1, number) - limits.begin()];
    histogram.set_min(std::min(histogram.min(), number));
    histogram.set_max(std::max(histogram.max(), number));
    histogram.set_sum(histogram.sum() + number);
    histogram.set_sum_squares(histogram.sum_squares() + number * number);
  }
  for (std::size_t i = 0; i < limits.size(); ++i) {
    // A run of empty buckets is written as one.
    if (counts[i] == 0 && i + 1 < limits.size() && counts[i + 1] == 0) continue;
    histogram.add_bucket_limit(limits[i]);
    histogram.add_bucket(counts[i]);
  }
}

}  // namespace weft
