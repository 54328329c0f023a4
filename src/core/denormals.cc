#include "core/denormals.h"

#include <cstdint>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace weft {
namespace {

#ifdef __SSE2__
// Of results, and of operands.
constexpr unsigned flush_bits = 0x8000 | 0x40;
unsigned mode() { return _mm_getcsr(); }
void set_mode(unsigned bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
constexpr unsigned flush_bits = 1 << 24;
unsigned mode() {
  std::uint64_t bits;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_mode(unsigned bits) { asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{bits})); }
#else
constexpr unsigned flush_bits = 0;
unsigned mode() { return 0; }
void set_mode(unsigned) {}
#endif

}  // namespace

FlushDenormals::FlushDenormals() : previous_(mode()) { set_mode(previous_ | flush_bits); }

FlushDenormals::~FlushDenormals() { set_mode(previous_); }

}  // namespace weft
