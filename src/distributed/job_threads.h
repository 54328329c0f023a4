#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace weft {

// Starts each job at once on a thread of its own, since a step may wait for any other. The thread
// that was busy last goes first, while its cache is warm. Thread-safe.
class JobThreads {
 public:
  ~JobThreads() { finish(); }

  // The job must not throw. Throws RESOURCE_EXHAUSTED if there are too many at once.
  void start(std::function<void()> job);
  // Waits for the jobs. None may start after it.
  void finish();

 private:
  struct Runner {
    std::function<void()> job;
    std::condition_variable wake;
    std::thread thread;
  };

  void serve(Runner& runner);

  std::mutex mutex_;
  std::list<Runner> runners_;
  std::vector<Runner*> idle_;
  bool is_finishing_ = false;
};

}  // namespace weft
