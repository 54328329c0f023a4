// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (SC 2011), a counter in each lane.

#include "devices/cpu/simd/random_bits.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/random_bits.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint32_t, std::uint64_t;

// The low half of each lane is a word, and its high half anything.
using Tag = hn::ScalableTag<uint64_t>;
using Words = hn::Vec<Tag>;
constexpr int64_t lanes = hn::MaxLanes(Tag()), chains = 3;

HWY_INLINE Words times(Words word, uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(Tag(), uint64_t{uint32_t(hn::GetLane(word))} * factor);
#else
  const hn::Repartition<uint32_t, Tag> halves;
  return hn::MulEven(hn::BitCast(halves, word), hn::Set(halves, factor));
#endif
}

// Four words for each of `chains * lanes` blocks.
HWY_INLINE void philox(uint64_t key, const uint64_t* counter, int64_t block, uint32_t* out) {
  uint64_t lows[chains * lanes], highs[chains * lanes];
  for (int64_t i = 0; i < chains * lanes; ++i) {
    lows[i] = counter[0] + block + i;
    highs[i] = counter[1] + (lows[i] < counter[0]);
  }
  Words words[chains][4];
#pragma GCC unroll 3
  for (int c = 0; c < chains; ++c) {
    words[c][0] = hn::LoadU(Tag(), lows + c * lanes);
    words[c][1] = hn::ShiftRight<32>(words[c][0]);
    words[c][2] = hn::LoadU(Tag(), highs + c * lanes);
    words[c][3] = hn::ShiftRight<32>(words[c][2]);
  }
  auto key_low = uint32_t(key), key_high = uint32_t(key >> 32);
  for (int round = 0; round < 10; ++round, key_low += 0x9E3779B9, key_high += 0xBB67AE85) {
#pragma GCC unroll 3
    for (Words* w : words) {
      const Words first = times(w[0], 0xD2511F53), second = times(w[2], 0xCD9E8D57);
      w[0] = hn::Xor(hn::Xor(hn::ShiftRight<32>(second), w[1]), hn::Set(Tag(), key_low));
      w[2] = hn::Xor(hn::Xor(hn::ShiftRight<32>(first), w[3]), hn::Set(Tag(), key_high));
      w[1] = second;
      w[3] = first;
    }
  }
  const auto pair = [](Words low, Words high) HWY_ATTR {
    return hn::Or(hn::And(low, hn::Set(Tag(), 0xFFFFFFFF)), hn::ShiftLeft<32>(high));
  };
#pragma GCC unroll 3
  for (int c = 0; c < chains; ++c) {
    hn::StoreU(pair(words[c][0], words[c][1]), Tag(), lows + c * lanes);
    hn::StoreU(pair(words[c][2], words[c][3]), Tag(), highs + c * lanes);
  }
  for (int64_t i = 0; i < chains * lanes; ++i) {
    std::memcpy(out + 4 * i, lows + i, sizeof *lows);
    std::memcpy(out + 4 * i + 2, highs + i, sizeof *highs);
  }
}

void fill_words(uint64_t key, const uint64_t* counter, int64_t block, int64_t count,
                uint32_t* out) {
  constexpr int64_t at_once = 4 * chains * lanes;
  for (int64_t first = 0; first < count; first += at_once) {
    uint32_t rest[at_once];
    const bool is_whole = first + at_once <= count;
    philox(key, counter, block + first / 4, is_whole ? out + first : rest);
    if (!is_whole) std::copy_n(rest, count - first, out + first);
  }
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(fill_words);

void fill_random_words(std::uint64_t key, const std::uint64_t* counter, int64_t block,
                       int64_t count, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(fill_words)(key, counter, block, count, out);
}

Kernel compile(const RandomBits&, const Site& site) {
  const int64_t count = site.result().count();
  const Address key = site.operand_address(0), counter = site.operand_address(1);
  return {[=, target = site.result_address()](const Frame& frame) {
    parallel_for(threads_for(0.7 * double(count), frame.threads), ceil_div(count, 4),
                 [&](int64_t first, int64_t last, int) {
                   fill_random_words(*frame.at<std::uint64_t>(key),
                                     frame.at<std::uint64_t>(counter), first,
                                     std::min(4 * last, count) - 4 * first,
                                     frame.at<std::uint32_t>(target) + 4 * first);
                 });
  }};
}

}  // namespace weft::cpu
#endif
