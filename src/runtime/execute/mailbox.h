#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace weft {

// Carries work from other threads to the one that runs a step.
class Mailbox {
 public:
  using Letter = std::function<void()>;
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  void post(Letter letter) {
    // The reader may destroy the mailbox as soon as the lock is free.
    const std::lock_guard lock(mutex_);
    letters_.push_back(std::move(letter));
    has_letters_.notify_one();
  }

  // Waits for at least one letter, or until the deadline.
  std::vector<Letter> collect(Deadline deadline) {
    std::unique_lock lock(mutex_);
    const auto is_filled = [&] { return !letters_.empty(); };
    if (deadline) {
      has_letters_.wait_until(lock, *deadline, is_filled);
    } else {
      has_letters_.wait(lock, is_filled);
    }
    return std::exchange(letters_, {});
  }

  std::vector<Letter> collect_now() {
    const std::lock_guard lock(mutex_);
    return std::exchange(letters_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_letters_;
  std::vector<Letter> letters_;
};

}  // namespace weft
