#pragma once

#include <mutex>
#include <unordered_map>

#include "svm/kernel_matrix.h"

namespace weft::svm {

// The rows of the kernel that were used last, each over the same columns. If it has room for a row
// for every column, it never drops one, and any number of threads may share it.
class RowCache {
 public:
  RowCache(const KernelMatrix& kernel, Ids columns, int64_t bytes)
      : kernel_(kernel), columns_(std::move(columns)), bytes_(bytes) {}

  const KernelMatrix& kernel() const { return kernel_; }
  // They rise.
  const Ids& columns() const { return columns_; }
  std::size_t capacity() const;
  // Whether it has had to drop rows since its columns last changed.
  bool is_crowded() const { return is_crowded_; }

  // At most `capacity` different rows, which stay until the next call.
  std::vector<const float*> fetch(const Ids& rows);
  // Keeps what it can of the rows that it has.
  void set_columns(Ids columns);

 private:
  struct Row {
    std::vector<float> values;
    int64_t last_use;
  };

  std::vector<std::vector<float>> make_room(std::size_t count);

  const KernelMatrix& kernel_;
  Ids columns_;
  const int64_t bytes_;
  std::mutex mutex_;
  std::unordered_map<int, Row> rows_;
  int64_t clock_ = 0;
  bool is_crowded_ = false;
};

}  // namespace weft::svm
