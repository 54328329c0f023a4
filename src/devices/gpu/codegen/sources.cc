// The primitives that make numbers from nothing.

#include "devices/gpu/codegen/generators.h"

namespace weft::gpu {

void generate(const Iota&, Site& site) {
  KernelWriter kernel(site, "iota");
  kernel.output("y", site.result());
  kernel.line("y[thread] = thread;");
  std::move(kernel).launch_each(site.result().count());
}

// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (SC 2011).
void generate(const RandomBits&, Site& site) {
  const int64_t count = site.result().count();
  KernelWriter kernel(site, "philox");
  kernel.input("key", site.operand(0));
  kernel.input("counter", site.operand(1));
  kernel.output("y", site.result());
  kernel.size("count", count);
  kernel.size("whole_packs", site.result().offset % 4 == 0 ? count / 4 : 0);
  kernel.line(R"cuda(
const u64 low = counter[0] + u64(thread), high = counter[1] + (low < counter[0]);
Pack<u32, 4> bits = {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
u32 key_low = u32(*key), key_high = u32(*key >> 32);
#pragma unroll
for (int turn = 0; turn < 10; ++turn, key_low += 0x9E3779B9, key_high += 0xBB67AE85) {
  const u64 first = 0xD2511F53ull * bits.at[0], second = 0xCD9E8D57ull * bits.at[2];
  bits.at[0] = u32(second >> 32) ^ bits.at[1] ^ key_low;
  bits.at[1] = u32(second);
  bits.at[2] = u32(first >> 32) ^ bits.at[3] ^ key_high;
  bits.at[3] = u32(first);
}
if (thread < whole_packs) return store_packed(y + 4 * thread, bits);
#pragma unroll
for (int i = 0; i < 4; ++i) {
  if (4 * thread + i < count) y[4 * thread + i] = bits.at[i];
})cuda");
  std::move(kernel).launch_each(ceil_div(count, 4));
}

}  // namespace weft::gpu
