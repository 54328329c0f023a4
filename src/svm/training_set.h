#pragma once

#include "svm/machine.h"

namespace weft::svm {

// Some of the data's rows, as one problem or as one for each pair of their classes.
class TrainingSet {
 public:
  TrainingSet(const Data& data, Ids rows, const Options& options);

  std::size_t problems() const { return pairs_.size(); }
  Task task(std::size_t problem, double c) const;
  // From a machine for each problem.
  Model assemble(std::span<const Machine> machines) const;

 private:
  void find_classes();

  const Data& data_;
  const Options& options_;
  std::vector<int> labels_;
  // By class, or all in one.
  std::vector<Ids> members_;
  std::vector<std::pair<int, int>> pairs_;
};

}  // namespace weft::svm
