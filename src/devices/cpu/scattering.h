#pragma once

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/tiles.h"

namespace weft::cpu {

// A Scatter whose base and indices are a site's first two operands, and whose updates may come a
// few at a time. Each thread owns some rows of the result, so all get their updates in order.
class Scattering {
 public:
  // One thread's rows.
  struct Share {
    const Frame& frame;
    int64_t first, last;
    int thread;
  };

  Scattering(const Scatter& scatter, const Site& site);

  // Checks the indices. Then each thread copies its rows of the base, and calls `update`.
  void run(const Frame& frame, absl::FunctionRef<void(const Share& share)> update) const;
  // These take the updates [first, first + count).
  bool concerns(const Share& share, int64_t first, int64_t count) const;
  void apply(const Share& share, int64_t first, int64_t count, const void* updates) const;

  int64_t count() const { return count_; }
  int64_t inner() const { return inner_; }

 private:
  Negative negative_;
  Address base_, indices_, result_;
  int64_t size_, inner_, count_, row_bytes_;
  decltype(ExactLoops::scatter) combine_;
};

}  // namespace weft::cpu
