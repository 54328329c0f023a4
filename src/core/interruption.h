#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

namespace weft {

// While it lives, this thread works for a step that has a deadline or can be stopped. Whatever
// waits or computes for long asks here whether to go on. They nest.
class Interruption {
 public:
  using Clock = std::chrono::steady_clock;

  // `stop` must outlive it.
  Interruption(std::optional<Clock::duration> timeout, const std::stop_token& stop);
  Interruption(const Interruption&) = delete;
  ~Interruption() { current_ = outer_; }

  // Null if nothing can interrupt this thread.
  static const Interruption* current() { return current_; }
  // Whether this thread's step is to end. Once it is, it stays so.
  static bool is_pending() { return current_ && current_->is_due(); }
  // Then this throws CANCELLED or DEADLINE_EXCEEDED.
  static void check() {
    if (is_pending()) current_->interrupt();
  }

  // While it lives, this thread follows another's interruption, or with null, none at all.
  class Scope {
   public:
    explicit Scope(const Interruption* followed) : before_(std::exchange(current_, followed)) {}
    Scope(const Scope&) = delete;
    ~Scope() { current_ = before_; }

   private:
    const Interruption* before_;
  };

  // Any thread may ask.
  bool is_due() const {
    return stop_.stop_requested() || (deadline_ && Clock::now() >= *deadline_);
  }
  std::optional<Clock::time_point> deadline() const { return deadline_; }

  // For waits that nothing else would wake.
  static constexpr std::chrono::milliseconds polling_period{1};

 private:
  [[noreturn]] void interrupt() const;

  static inline thread_local const Interruption* current_ = nullptr;
  const Interruption* outer_;
  const std::stop_token& stop_;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace weft
