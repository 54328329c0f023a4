#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "distributed/connection.h"

namespace weft {

// Gathers the replies to one request from several tasks, and the first failure. Thread-safe.
class Replies : public std::enable_shared_from_this<Replies> {
 public:
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  // What to pass with the request to that task.
  Connection::OnReply expect(int task, const std::string& name);
  bool involves(int task);
  void fail(const Error& error);

  // Waits for all the replies or for a failure, which the deadline and the stop are too.
  std::optional<Error> wait(Deadline deadline = {}, const std::stop_token& stop = {});
  // Waits for all the replies, whatever they are.
  void drain(Deadline deadline);
  // Only once all have come.
  Message& of(int task) { return replies_.at(task); }

 private:
  template <class Predicate>
  bool wait_until(std::unique_lock<std::mutex>& lock, Deadline deadline, Predicate is_over);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<int, Message> replies_;
  int missing_ = 0;
  std::optional<Error> failure_;
};

}  // namespace weft
