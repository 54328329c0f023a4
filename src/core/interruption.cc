#include "core/interruption.h"

#include "core/text.h"

namespace weft {

Interruption::Interruption(std::optional<Clock::duration> timeout, const std::stop_token& stop)
    : outer_(current_), stop_(stop) {
  if (timeout) {
    const Clock::time_point now = Clock::now();
    if (*timeout < Clock::time_point::max() - now) deadline_ = now + *timeout;
  }
  current_ = deadline_ || stop.stop_possible() ? this : nullptr;
}

void Interruption::interrupt() const {
  if (stop_.stop_requested()) fail(Code::cancelled, "the step was cancelled");
  fail(Code::deadline_exceeded, "the step ran out of time");
}

}  // namespace weft
