#pragma once

#include <random>

#include "weft/svm.h"

namespace weft::test {

// Overlapping clouds with the labels 1 to `classes`, or with no classes a noisy wave. Each row has
// about six of `features` features.
inline svm::Data clouds(int rows, int classes, int features = 6) {
  std::mt19937 random(rows);
  std::normal_distribution<double> noise;
  svm::Data data;
  for (int row = 0; row < rows; ++row) {
    const int own = classes > 0 ? row % classes : 0;
    double total = 0;
    for (int index = 1; index <= features; ++index) {
      if (int(random() % features) >= 6) continue;
      data.rows.indices.push_back(index);
      total += data.rows.values.emplace_back(0.4 * noise(random) +
                                             (classes > 0 && index % classes == own ? 0.5 : 0));
    }
    data.rows.starts.push_back(std::ssize(data.rows.values));
    data.labels.push_back(classes > 0 ? own + 1 : std::sin(total) + 0.1 * noise(random));
  }
  return data;
}

inline double objective_of(const svm::Model& model) {
  double total = 0;
  for (const svm::Report& report : model.reports) total += report.objective;
  return total;
}

}  // namespace weft::test
