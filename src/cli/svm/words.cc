#include "cli/svm/words.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "core/text.h"

namespace weft::cli {

bool SvmWords::asks_for_help() const {
  const bool asks = std::ranges::count(words_, "--help") > 0;
  if (asks) std::cout << usage_;
  return asks;
}

bool SvmWords::next_flag() {
  if (next_ == words_.size() || !words_[next_].starts_with('-')) return false;
  flag_ = words_[next_++];
  return true;
}

const std::string& SvmWords::text() {
  require(next_ < words_.size(), quote(flag_), " needs a value");
  return words_[next_++];
}

std::vector<double> SvmWords::numbers() {
  std::vector<double> values;
  const std::string& list = text();
  for (const absl::string_view part : absl::StrSplit(list, ',')) {
    require(absl::SimpleAtod(part, &values.emplace_back()) && std::isfinite(values.back()),
            quote(flag_), " needs a number, got ", quote(list));
  }
  return values;
}

double SvmWords::number() {
  const std::vector<double> values = numbers();
  require(values.size() == 1, quote(flag_), " needs one number, got ", quote(words_[next_ - 1]));
  return values[0];
}

int SvmWords::integer(int low, int high) {
  const double value = number();
  require(value == std::floor(value) && value >= low && value <= high, quote(flag_),
          " needs a whole number from ", low, " to ", high, ", got ", value);
  return static_cast<int>(value);
}

void SvmWords::take_session_flag(SessionOptions& options) {
  if (flag_ == "--threads") {
    options.threads = integer(0, 1024);
  } else if (flag_ == "--device") {
    options.device = text();
  } else if (flag_ == "--plugin") {
    options.plugins.emplace_back(text());
  } else {
    refuse_flag();
  }
}

void SvmWords::refuse_flag() const {
  fail(Code::invalid_argument, "there is no flag ", quote(flag_), "\n\n", usage_);
}

Names SvmWords::files(std::size_t least, std::size_t most) const {
  const Names rest(words_.begin() + long(next_), words_.end());
  const auto late =
      std::ranges::find_if(rest, [](const std::string& word) { return word.starts_with('-'); });
  if (late != rest.end())
    fail(Code::invalid_argument, "flags go before the files, but ", quote(*late), " follows one");
  require(rest.size() >= least && rest.size() <= most, "got ", rest.size(), " files\n\n", usage_);
  return rest;
}

std::string brief(double value) { return absl::StrFormat("%g", value); }

Agreement::Agreement(const std::vector<double>& predictions, const std::vector<double>& labels) {
  const auto count = double(labels.size());
  const double mean_x = std::reduce(predictions.begin(), predictions.end()) / count;
  const double mean_y = std::reduce(labels.begin(), labels.end()) / count;
  double errors = 0, xx = 0, yy = 0, xy = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const double x = predictions[i] - mean_x, y = labels[i] - mean_y;
    correct += predictions[i] == labels[i];
    errors += std::pow(predictions[i] - labels[i], 2);
    xx += x * x;
    yy += y * y;
    xy += x * y;
  }
  percent = 100 * double(correct) / count;
  mean_squared_error = errors / count;
  squared_correlation = xy * xy / (xx * yy);
}

}  // namespace weft::cli
