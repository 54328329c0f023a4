#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "graph/ir/node.h"

namespace weft {

// Lets a save or a restore happen between a session's steps, though those may use their variables
// in several segments or tasks. A thread never waits for itself.
class StepGate {
 public:
  enum class Kind {
    stateless,
    finite,
    // It may wait for another step or process, so a pause waits for it for only a second.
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

  // While it lives, no other thread is in a step.
  class Pause {
   public:
    explicit Pause(StepGate& gate);
    Pause(const Pause&) = delete;
    ~Pause();

   private:
    StepGate& gate_;
    bool is_nested_;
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
