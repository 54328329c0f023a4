#include "distributed/job_threads.h"

#include <utility>

#include "core/text.h"

namespace weft {
namespace {

constexpr std::size_t max_jobs = 4096;

}  // namespace

void JobThreads::start(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (!idle_.empty()) {
    Runner& runner = *idle_.back();
    idle_.pop_back();
    runner.job = std::move(job);
    lock.unlock();
    return runner.wake.notify_one();
  }
  if (runners_.size() == max_jobs)
    fail(Code::resource_exhausted, "the task is running ", max_jobs, " steps already");
  Runner& runner = runners_.emplace_back();
  runner.job = std::move(job);
  try {
    runner.thread = std::thread([this, &runner] { serve(runner); });
  } catch (const std::system_error& error) {
    runners_.pop_back();
    fail(Code::resource_exhausted, "the task cannot start a thread: ", error.what());
  }
}

void JobThreads::finish() {
  std::unique_lock lock(mutex_);
  is_finishing_ = true;
  lock.unlock();
  for (Runner& runner : runners_) {
    runner.wake.notify_one();
    if (runner.thread.joinable()) runner.thread.join();
  }
}

void JobThreads::serve(Runner& runner) {
  std::unique_lock lock(mutex_);
  while (runner.job) {
    std::function<void()> job = std::exchange(runner.job, {});
    lock.unlock();
    std::exchange(job, {})();
    lock.lock();
    idle_.push_back(&runner);
    runner.wake.wait(lock, [&] { return runner.job || is_finishing_; });
  }
}

}  // namespace weft
