#include "devices/cpu/threads.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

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

}  // namespace

int usable_cores() {
  static const int quota = static_cast<int>(std::ceil(cgroup_cores()));
  return quota > 0 ? std::min(quota, omp_get_num_procs()) : omp_get_num_procs();
}

#ifdef __SSE2__
FlushDenormals::FlushDenormals() : previous_(_mm_getcsr()) {
  constexpr unsigned flush_results = 0x8000, flush_operands = 0x40;
  _mm_setcsr(previous_ | flush_results | flush_operands);
}
FlushDenormals::~FlushDenormals() { _mm_setcsr(previous_); }
#else
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

int threads_for(double nanoseconds, int available) {
  return static_cast<int>(std::clamp<double>(nanoseconds / nanoseconds_per_thread, 1, available));
}

void parallel_for(int threads, std::int64_t count, Share share) {
  if (threads == 1 || count == 1) return share(0, count, 0);
#pragma omp parallel num_threads(std::min <std::int64_t>(threads, count))
  {
    const FlushDenormals flush;
    const int thread = omp_get_thread_num(), team = omp_get_num_threads();
    share(count * thread / team, count * (thread + 1) / team, thread);
  }
}

}  // namespace weft::cpu
