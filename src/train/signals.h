#pragma once

#include <atomic>
#include <csignal>

#include "weft/error.h"

namespace weft::train {

// Notes the first SIGINT or SIGTERM while it lives, and then puts the old handlers back.
class SignalCatcher {
 public:
  SignalCatcher() {
    if (is_in_use.exchange(true))
      throw Error(Code::failed_precondition, "another run is already set to stop on signals");
    has_caught = false;
    struct sigaction action {};
    action.sa_handler = [](int) { has_caught = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, &on_interrupt_);
    sigaction(SIGTERM, &action, &on_termination_);
  }
  SignalCatcher(const SignalCatcher&) = delete;
  ~SignalCatcher() {
    sigaction(SIGINT, &on_interrupt_, nullptr);
    sigaction(SIGTERM, &on_termination_, nullptr);
    is_in_use = false;
  }

  bool caught() const { return has_caught; }

 private:
  static inline std::atomic<bool> is_in_use, has_caught;
  struct sigaction on_interrupt_ {
  }, on_termination_{};
};

}  // namespace weft::train
