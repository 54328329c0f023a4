#pragma once

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/tiles.h"

namespace weft::cpu {

// A Scatter whose base and indices are a site's first two operands, and whose updates may come a
// few at a time. Each thread owns some rows of the result, so all get their updates in order.
// Integers that fall on few rows are shared out instead, and each thread keeps a tally of its own.
class Scattering {
 public:
  // One thread's work: the updates [begin, end) that fall on the rows [first, last) of `table`.
  struct Share {
    const Frame& frame;
    std::byte* table;
    int64_t first, last;
    int64_t begin, end;
    int thread;
  };
  using Update = absl::FunctionRef<void(const Share& share)>;

  Scattering(const Scatter& scatter, const Site& site);

  // Checks the indices, starts from the base, and calls `update` for each share.
  void run(const Frame& frame, Update update) const;
  // These take the updates [first, first + count), of which some must be the share's.
  bool concerns(const Share& share, int64_t first, int64_t count) const;
  void apply(const Share& share, int64_t first, int64_t count, const void* updates) const;

  int64_t count() const { return count_; }
  int64_t inner() const { return inner_; }
  // Of the kernel's shared scratch memory.
  std::size_t scratch_bytes() const;

 private:
  // Passing over another thread's shorter row costs as much as updating it.
  static constexpr int64_t min_shared_row_bytes = 128;

  void run_by_rows(const Frame& frame, Update update) const;
  void run_by_updates(const Frame& frame, Update update) const;

  Scatter scatter_;
  Address base_, indices_, result_;
  int64_t size_, inner_, count_, row_bytes_;
  ExactLoops loops_;
  int tallies_ = 0;
};

}  // namespace weft::cpu
