// Measures how fast the cores can multiply and add, as the yardstick of a profile.

#include <algorithm>
#include <chrono>

#include "core/interruption.h"
#include "core/threads.h"
#include "devices/cpu/cpu_device.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Gives the number of operations done.
double multiply_and_add(int rounds) {
  constexpr int chains = 12;
  const hn::ScalableTag<float> tag;
  volatile float opaque = 0.5f;
  const auto half = hn::Set(tag, opaque);
  hn::Vec<decltype(tag)> sums[chains];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Set(tag, opaque);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
#pragma GCC unroll 12
  for (const auto& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * rounds * chains * double(hn::Lanes(tag));
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(multiply_and_add);

double best_gflops(int threads) {
  const Interruption::Scope uninterrupted(nullptr);
  double best = 0;
  for (int trial = 0; trial < 20; ++trial) {
    double operations = 0;
    const auto start = std::chrono::steady_clock::now();
    parallel_for(threads, threads, [&](std::int64_t first, std::int64_t last, int) {
      for (; first < last; ++first) {
        const double done = HWY_DYNAMIC_DISPATCH(multiply_and_add)(1'000'000);
        if (first == 0) operations = done * threads;
      }
    });
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / time.count());
  }
  return best;
}

}  // namespace weft::cpu

double weft::cpu_peak_gflops(int threads) {
  return cpu::best_gflops(threads > 0 ? threads : usable_cores());
}
#endif
