#include "core/threads.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/denormals.h"
#include "core/interruption.h"
#include "core/thread_pool.h"

namespace weft {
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

}  // namespace

int usable_cores() {
  static const int quota = static_cast<int>(std::ceil(cgroup_cores()));
  cpu_set_t allowed;
  const int cores = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : std::max(int(std::thread::hardware_concurrency()), 1);
  return quota > 0 ? std::min(quota, cores) : cores;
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
  threads = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (threads == 0) return;
  pieces = std::min({pieces, count / threads, std::int64_t{1024}});
  thread_local std::vector<Backlog> kept;
  if (std::ssize(kept) < threads) kept = std::vector<Backlog>(threads);
  Backlog* const backlogs = kept.data();
  for (int i = 0; i < threads; ++i) backlogs[i].reset(static_cast<std::uint32_t>(pieces));
  work_with_helpers(threads, [=, interruption = Interruption::current()](int thread) {
    const Interruption::Scope followed(interruption);
    for (int i = 0; i < threads; ++i) {
      const int owner = (thread + i) % threads;
      while (const auto taken = backlogs[owner].take(owner == thread)) {
        if (Interruption::is_pending()) return;
        const std::int64_t piece = owner * pieces + *taken, all = threads * pieces;
        share(count * piece / all, count * (piece + 1) / all, thread);
      }
    }
  });
}

void share_out(int available, double nanoseconds, std::int64_t count,
               absl::FunctionRef<void(std::int64_t, std::int64_t)> work) {
  const FlushDenormals flush;
  const int threads = threads_for(nanoseconds / 4, available);
  if (threads == 1) return work(0, count);
  const Computing computing;
  std::mutex mutex;
  std::int64_t first_failed = count;
  std::exception_ptr error;
  parallel_for(
      threads, count,
      [&](std::int64_t first, std::int64_t last, int) {
        try {
          work(first, last);
        } catch (...) {
          const std::lock_guard lock(mutex);
          if (first >= first_failed) return;
          first_failed = first;
          error = std::current_exception();
        }
      },
      pieces_for(nanoseconds / 4, threads));
  Interruption::check();
  if (error) std::rethrow_exception(error);
}

}  // namespace weft
