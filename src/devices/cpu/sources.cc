// The primitives that make numbers from nothing.

#include <algorithm>
#include <numeric>

#include "devices/cpu/kernel.h"

namespace weft::cpu {
namespace {

using std::uint32_t;
using std::uint64_t;

// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (SC 2011).
std::array<uint32_t, 4> philox(uint64_t key, uint64_t low, uint64_t high) {
  std::array words{uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 32)};
  auto key_low = uint32_t(key), key_high = uint32_t(key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0],
                   second = uint64_t{0xCD9E8D57} * words[2];
    words = {uint32_t(second >> 32) ^ words[1] ^ key_low, uint32_t(second),
             uint32_t(first >> 32) ^ words[3] ^ key_high, uint32_t(first)};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return words;
}

}  // namespace

Kernel compile(const Iota&, const Site& site) {
  return {[target = site.result_address(), count = site.result().count()](const Frame& frame) {
    std::iota(frame.at<int64_t>(target), frame.at<int64_t>(target) + count, int64_t{0});
  }};
}

Kernel compile(const RandomBits&, const Site& site) {
  const int64_t count = site.result().count();
  const Address key_at = site.operand_address(0), counter_at = site.operand_address(1);
  const Address target = site.result_address();
  return {[=](const Frame& frame) {
    const uint64_t key = *frame.at<uint64_t>(key_at), *counter = frame.at<uint64_t>(counter_at);
    const int threads = threads_for(1.5 * double(count), frame.threads);
    parallel_for(threads, ceil_div(count, 4), [&](int64_t first, int64_t last, int) {
      for (int64_t block = first; block < last; ++block) {
        const uint64_t low = counter[0] + block;
        const auto words = philox(key, low, counter[1] + (low < counter[0]));
        uint32_t* out = frame.at<uint32_t>(target) + 4 * block;
        for (int64_t i = 0; i < std::min<int64_t>(4, count - 4 * block); ++i) out[i] = words[i];
      }
    });
  }};
}

}  // namespace weft::cpu
