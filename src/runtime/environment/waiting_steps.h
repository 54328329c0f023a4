#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

namespace weft {

// How far the steps that may wait, for a queue or a collective, are with their variables. A save
// need not wait for one that has yet to use any, or has used them all. Thread-safe.
class WaitingSteps {
 public:
  enum class Stage { before, halfway, after };
  struct Report {
    std::uint64_t step;
    Stage stage;
    // Whether it can do nothing until another step or process acts.
    bool is_idle;
  };
  using Reports = std::vector<Report>;

  // A running step, or a task's part of it.
  class Progress {
   public:
    explicit Progress(WaitingSteps& all, std::uint64_t step = 0);
    Progress(const Progress&) = delete;
    ~Progress();

    // Before each use of a variable. The first waits during a hold, and can be interrupted.
    void begin();
    void end() { stage_ = Stage::after; }
    void set_idle(bool is_idle) { is_idle_ = is_idle; }

   private:
    friend WaitingSteps;
    WaitingSteps& all_;
    const std::uint64_t step_;
    std::atomic<Stage> stage_ = Stage::before;
    std::atomic<bool> is_idle_ = false;
  };

  // While it `holds`, no step goes from `before` to `halfway`.
  Reports hold(bool holds);

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<const Progress*> running_;
  bool holds_ = false;
};

}  // namespace weft
