#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "core/memory_budget.h"

namespace weft::cpu {

// Memory for one launch at a time. All programs draw on one pool, so that a session with many
// shapes holds the largest arena and not their sum. Later launches free what a burst has left.
class WorkspacePool {
  struct Workspace {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
    // The most that was asked of it since the last trimming.
    std::size_t used = 0;
  };

 public:
  class Lease {
   public:
    Lease(WorkspacePool& pool, std::size_t bytes);
    Lease(const Lease&) = delete;
    ~Lease();

    std::byte* data() const { return static_cast<std::byte*>(workspace_.memory.get()); }

   private:
    WorkspacePool& pool_;
    Workspace workspace_;
  };

 private:
  using Clock = std::chrono::steady_clock;

  void trim();

  std::mutex mutex_;
  std::vector<Workspace> idle_;
  Clock::time_point trimmed_ = Clock::now();
  const SpareMemory spare_{[this] {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }};
};

}  // namespace weft::cpu
