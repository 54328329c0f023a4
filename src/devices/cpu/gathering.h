#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Throws unless each is below `size`, and not negative if that fails.
void check_indices(const int64_t* indices, int64_t count, int64_t size, Negative negative);

// The result of a Gather, any part of which can be read without the rest.
class Gathering {
 public:
  Gathering(const Site& site, const View& table, const View& indices);

  // Rows that come from one slab of the table.
  struct Run {
    const std::byte* table;
    const int64_t* indices;
    int64_t rows;
    bool is_last;
  };

  void check(const Frame& frame) const;
  Run run_from(const Frame& frame, int64_t row) const;
  // Elements [first, first + count).
  void read(const Frame& frame, int64_t first, int64_t count, std::byte* to) const;

  int64_t rows() const { return batch_ * outer_ * count_; }
  int64_t inner() const { return inner_; }
  double nanoseconds() const;

 private:
  Address table_, indices_;
  int64_t batch_, outer_, size_, inner_, count_, element_bytes_;
};

}  // namespace weft::cpu
