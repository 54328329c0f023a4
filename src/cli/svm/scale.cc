#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "cli/svm/words.h"
#include "core/text.h"

namespace weft::cli {
namespace {

constexpr char usage[] = R"(Usage: weft svm-scale [FLAGS] DATA > SCALED

  -l LOWER         The least that a feature becomes; -1
  -u UPPER         The most; 1
  -y LOWER UPPER   Scale the labels too
  -s FILE          Save the ranges
  -r FILE          Use saved ranges, in place of the data's own
)";

}  // namespace

void svm_scale(const Names& given) {
  SvmWords words(given, usage);
  if (words.asks_for_help()) return;
  svm::Scaling::Range to{-1, 1};
  std::optional<svm::Scaling::Range> labels_to;
  std::string save, restore;
  while (words.next_flag()) {
    const std::string& flag = words.flag();
    if (flag == "-l" || flag == "-u") {
      (flag == "-l" ? to.low : to.high) = words.number();
    } else if (flag == "-y") {
      labels_to = {words.number(), words.number()};
    } else if (flag == "-s" || flag == "-r") {
      (flag == "-s" ? save : restore) = words.text();
    } else {
      words.refuse_flag();
    }
  }
  require(save.empty() || restore.empty(), "give -s or -r, not both");
  const svm::Data data = svm::read_data(words.files(1, 1)[0]);
  const svm::Scaling own = svm::find_scaling(data, to, labels_to);
  const svm::Scaling scaling = restore.empty() ? own : svm::read_scaling(restore);
  const auto is_lost = [&](const auto& feature) {
    return !scaling.features.contains(feature.first);
  };
  if (const auto lost = std::ranges::count_if(own.features, is_lost))
    std::cerr << "WARNING: the ranges lack " << lost
              << " of the data's features, which are left out\n";
  if (!save.empty()) svm::write_scaling(scaling, save);

  // A few rows at a time, since scaling can fill in their zeros.
  constexpr std::int64_t rows_at_once = 256;
  for (std::int64_t first = 0; first < data.rows.size(); first += rows_at_once) {
    svm::Data part;
    for (std::int64_t row = first; row < std::min(first + rows_at_once, data.rows.size()); ++row) {
      part.labels.push_back(data.labels[row]);
      part.rows.append(data.rows, row);
    }
    svm::write_data(svm::scaled(part, scaling), std::cout, 6);
  }
}

}  // namespace weft::cli
