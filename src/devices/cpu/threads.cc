#include "devices/cpu/threads.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <optional>
#include <vector>

#include "devices/cpu/denormals.h"

namespace weft::cpu {
namespace {

// Forking and joining, and moving the data between caches, cost a few microseconds.
constexpr double nanoseconds_per_thread = 4000;

// Zero if there is no quota.
double cgroup_cores() {
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

// The pieces of one thread's run that nobody has taken yet.
class alignas(128) Backlog {
 public:
  void reset(std::uint32_t pieces) { left_.store({0, pieces}, std::memory_order_relaxed); }

  std::optional<std::uint32_t> take(bool from_front) {
    for (Range left = left_.load(std::memory_order_relaxed); left.first < left.last;) {
      const Range rest{left.first + from_front, left.last - !from_front};
      if (left_.compare_exchange_weak(left, rest, std::memory_order_relaxed))
        return from_front ? left.first : rest.last;
    }
    return std::nullopt;
  }

 private:
  struct alignas(8) Range {
    std::uint32_t first, last;
  };
  std::atomic<Range> left_;
};

void share_in_pieces(int threads, std::int64_t count, Share share, std::int64_t pieces) {
  thread_local std::vector<Backlog> kept;
  if (std::ssize(kept) < threads) kept = std::vector<Backlog>(threads);
  Backlog* const backlogs = kept.data();
  for (int i = 0; i < threads; ++i) backlogs[i].reset(static_cast<std::uint32_t>(pieces));
  const HostMode host;
#pragma omp parallel num_threads(threads)
  {
    const FlushDenormals flush;
    const int thread = omp_get_thread_num();
    for (int i = 0; i < threads; ++i) {
      const int owner = (thread + i) % threads;
      while (const auto taken = backlogs[owner].take(owner == thread)) {
        const std::int64_t piece = owner * pieces + *taken, all = threads * pieces;
        share(count * piece / all, count * (piece + 1) / all, thread);
      }
    }
  }
}

}  // namespace

int usable_cores() {
  static const int quota = static_cast<int>(std::ceil(cgroup_cores()));
  return quota > 0 ? std::min(quota, omp_get_num_procs()) : omp_get_num_procs();
}

int threads_for(double nanoseconds, int available) {
  return static_cast<int>(std::clamp<double>(nanoseconds / nanoseconds_per_thread, 1, available));
}

int pieces_for(double nanoseconds, int threads) {
  constexpr int most = 12;
  return threads == 1 ? 1 : threads_for(nanoseconds / threads / 1.5, most);
}

void parallel_for(int threads, std::int64_t count, Share share, std::int64_t pieces) {
  if (threads == 1 || count == 1) return share(0, count, 0);
  pieces = std::min({pieces, count / threads, std::int64_t{1024}});
  if (pieces > 1) return share_in_pieces(threads, count, share, pieces);
  const HostMode host;
#pragma omp parallel num_threads(std::min <std::int64_t>(threads, count))
  {
    const FlushDenormals flush;
    const int thread = omp_get_thread_num(), team = omp_get_num_threads();
    share(count * thread / team, count * (thread + 1) / team, thread);
  }
}

}  // namespace weft::cpu
