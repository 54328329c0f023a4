#include "devices/cpu/denormals.h"

#include <omp.h>

#include <cstdint>
#include <optional>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace weft::cpu {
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

// The bits of this thread's mode that the host did not set.
thread_local unsigned added_bits = 0;
// What a FlushTeam found on this thread.
thread_local std::optional<unsigned> members_mode;

}  // namespace

FlushDenormals::FlushDenormals() : previous_(mode()), previous_added_(added_bits) {
  added_bits |= flush_bits & ~previous_;
  set_mode(previous_ | flush_bits);
}

FlushDenormals::~FlushDenormals() {
  added_bits = previous_added_;
  set_mode(previous_);
}

HostMode::HostMode() : previous_(mode()) { set_mode(previous_ & ~added_bits); }

HostMode::~HostMode() { set_mode(previous_); }

FlushTeam::FlushTeam(int threads) : threads_(threads) {
  if (threads_ == 1) return;
  const HostMode host;
#pragma omp parallel num_threads(threads_)
  if (omp_get_thread_num() > 0) {
    members_mode = mode();
    set_mode(mode() | flush_bits);
  }
}

FlushTeam::~FlushTeam() {
  if (threads_ == 1) return;
  const HostMode host;
  // For the threads that OpenMP has replaced meanwhile.
  const unsigned inherited = mode();
#pragma omp parallel num_threads(threads_)
  if (omp_get_thread_num() > 0) {
    set_mode(members_mode.value_or(inherited));
    members_mode.reset();
  }
}

}  // namespace weft::cpu
