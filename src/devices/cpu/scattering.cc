#include "devices/cpu/scattering.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "devices/cpu/gathering.h"

namespace weft::cpu {

Scattering::Scattering(const Scatter& scatter, const Site& site)
    : scatter_(scatter),
      base_(site.operand_address(0)),
      indices_(site.operand_address(1)),
      result_(site.result_address()),
      size_(site.result().dims[0]),
      inner_(site.result().dims[1]),
      count_(site.operand(1).count()),
      row_bytes_(inner_ * int64_t(size_of(site.result().dtype))),
      loops_(exact_loops(scatter.combine, site.result().dtype)) {
  const DType dtype = site.result().dtype;
  const bool is_order_free =
      (dtype == i32 || dtype == i64 || dtype == u64) &&
      (scatter.combine == Fn::add || scatter.combine == Fn::min || scatter.combine == Fn::max);
  if (!is_order_free || row_bytes_ >= min_shared_row_bytes) return;
  // Each table must take many more updates than it has rows.
  tallies_ = int(std::min<int64_t>(threads_for(double(count_), site.threads), count_ / size_ / 8));
}

std::size_t Scattering::scratch_bytes() const { return tallies_ * whole_lines(size_ * row_bytes_); }

void Scattering::run(const Frame& frame, Update update) const {
  tallies_ > 0 ? run_by_updates(frame, update) : run_by_rows(frame, update);
}

void Scattering::run_by_rows(const Frame& frame, Update update) const {
  check_indices(frame.at<int64_t>(indices_), count_, size_, scatter_.negative);
  std::byte *const result = frame.at(result_), *const base = frame.at(base_);
  const int64_t shared_rows =
      (result != base ? size_ : 0) + (row_bytes_ >= min_shared_row_bytes ? count_ : 0);
  const int threads = threads_for(0.02 * double(shared_rows * row_bytes_), frame.threads);
  parallel_for(threads, size_, [&](int64_t first, int64_t last, int thread) {
    if (result != base)
      std::memcpy(result + first * row_bytes_, base + first * row_bytes_,
                  (last - first) * row_bytes_);
    update({frame, result, first, last, 0, count_, thread});
  });
}

void Scattering::run_by_updates(const Frame& frame, Update update) const {
  const int threads = std::min(tallies_, frame.threads);
  const std::size_t bytes = size_ * row_bytes_;
  const auto tally = [&](int thread) { return frame.shared_scratch + thread * whole_lines(bytes); };
  for (int thread = 0; thread < threads; ++thread) {
    thread > 0 && scatter_.combine == Fn::add ? std::memset(tally(thread), 0, bytes)
                                              : std::memcpy(tally(thread), frame.at(base_), bytes);
  }
  const int64_t* const indices = frame.at<int64_t>(indices_);
  std::atomic<bool> has_bad_index = false;
  const auto take = [&](int64_t begin, int64_t last, int thread) {
    // Indices that have just been checked are still in the cache.
    constexpr int64_t checked = 1 << 15;
    for (; begin < last; begin += checked) {
      const int64_t end = std::min(begin + checked, last);
      if (!are_in_range(indices + begin, end - begin, size_,
                        scatter_.negative == Negative::skipped))
        has_bad_index = true;
      update({frame, tally(thread), 0, size_, begin, end, thread});
    }
  };
  parallel_for(threads, count_, take, pieces_for(double(count_), threads));
  if (Interruption::is_pending()) return;
  if (has_bad_index) check_indices(indices, count_, size_, scatter_.negative);
  for (int thread = 1; thread < threads; ++thread)
    loops_.apply({{tally(0), tally(thread)}, tally(0), size_ * inner_});
  std::memcpy(frame.at(result_), tally(0), bytes);
}

bool Scattering::concerns(const Share& share, int64_t first, int64_t count) const {
  const int64_t* const indices = share.frame.at<int64_t>(indices_) + first;
  return std::any_of(indices, indices + count,
                     [&](int64_t index) { return index >= share.first && index < share.last; });
}

void Scattering::apply(const Share& share, int64_t first, int64_t count,
                       const void* updates) const {
  const int64_t begin = std::max(first, share.begin), end = std::min(first + count, share.end);
  loops_.scatter({share.table, share.first, share.last, share.frame.at<int64_t>(indices_) + begin,
                  static_cast<const std::byte*>(updates) + (begin - first) * row_bytes_,
                  end - begin, inner_});
}

Kernel compile(const Scatter& scatter, const Site& site) {
  const Scattering scattering(scatter, site);
  const auto run = [scattering, updates = site.operand_address(2)](const Frame& frame) {
    scattering.run(frame, [&](const Scattering::Share& share) {
      scattering.apply(share, 0, scattering.count(), frame.at(updates));
    });
  };
  return {run, scattering.scratch_bytes()};
}

}  // namespace weft::cpu
