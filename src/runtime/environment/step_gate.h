#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "graph/ir/node.h"
#include "runtime/environment/waiting_steps.h"

namespace weft {

// Lets a save or a restore happen between a session's steps, though those may use their variables
// in several segments or tasks. A thread never waits for itself.
class StepGate {
 public:
  enum class Kind {
    stateless,
    finite,
    // It may wait for another step or process, so a pause waits only while it is halfway.
    may_wait,
  };
  // Of a step whose calls have been inlined.
  static Kind kind_of(const Function& step);

  // Held while a step runs. Its wait can be interrupted.
  class Pass {
   public:
    Pass(StepGate& gate, Kind kind);
    Pass(const Pass&) = delete;
    ~Pass();

   private:
    friend StepGate;
    StepGate& gate_;
    const Kind kind_;
    const std::thread::id thread_ = std::this_thread::get_id();
  };

  // While it lives, no other thread's step uses a variable, or is halfway through its uses.
  class Pause {
   public:
    // As WaitingSteps::hold, with one report for each step. It does not throw.
    using Hold = std::function<WaitingSteps::Reports(bool holds)>;

    // Throws FAILED_PRECONDITION if a step stays idle halfway, as if it waited for this thread.
    Pause(StepGate& gate, Hold hold);
    Pause(const Pause&) = delete;
    ~Pause();

   private:
    using Clock = std::chrono::steady_clock;

    bool hold_waiting_steps(Clock::time_point deadline);

    StepGate& gate_;
    const Hold hold_;
    bool is_nested_;
    bool is_holding_ = false;
    Clock::time_point last_progress_ = Clock::now();
  };

 private:
  bool is_in_step() const;
  void open();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<const Pass*> passes_;
  // The thread that has a pause, or is next to.
  std::thread::id closer_;
  // Steps that are waiting, and how many of them must go in before the gate closes again.
  int waiting_ = 0, admitted_ = 0;
  std::uint64_t openings_ = 0;
};

}  // namespace weft
