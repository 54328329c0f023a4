#pragma once

// The values of one feature in a batch of serialized Examples, and the tensors made of them.

#include <algorithm>
#include <string>
#include <vector>

#include "core/dims.h"
#include "weft/tensor.h"

namespace weft {

inline int64_t longest_row(const Dims& splits) {
  int64_t most = 0;
  for (std::size_t i = 1; i < splits.size(); ++i) most = std::max(most, splits[i] - splits[i - 1]);
  return most;
}

struct FeatureColumn {
  std::string key;
  DType dtype;
  // The values of all examples, end to end, in the vector of that dtype.
  std::vector<float> floats;
  Dims integers;
  std::vector<std::string> strings;
  // Where each example's values start, and where the last one's end.
  Dims splits = {0};
  std::vector<bool> is_present;

  int64_t examples() const { return std::ssize(is_present); }
  int64_t length(int64_t example) const { return splits[example + 1] - splits[example]; }
  int64_t longest() const { return longest_row(splits); }
  Tensor values() const;
};

// The same for a list of features in a batch of SequenceExamples.
struct FeatureListColumn {
  // The steps of all examples, each as if it were an example.
  FeatureColumn steps;
  // Where each example's steps start, and where the last one's end.
  Dims splits = {0};
  std::vector<bool> is_present;

  int64_t length(int64_t example) const { return splits[example + 1] - splits[example]; }
  int64_t longest() const { return longest_row(splits); }
};

// These fill columns that have only their keys and dtypes.
void read_examples(const Tensor& serialized, std::vector<FeatureColumn>& columns, int threads);
void read_feature_lists(const Tensor& serialized, std::vector<FeatureListColumn>& columns);

// `batch` is the shape of the serialized examples: a scalar's, or a vector's.
Tensor sparse_indices(const FeatureColumn& column, const Shape& batch);
// Each example has `shape`, or takes `fallback` if that is not empty.
Tensor fixed_size_feature(const FeatureColumn& column, const Shape& batch, const Shape& shape,
                          const Tensor& fallback);
// The first size of `shape` is the greatest that any example needs.
Tensor padded_feature(const FeatureColumn& column, const Shape& batch, const Shape& shape,
                      const Tensor& padding);

}  // namespace weft
