#include "distributed/replies.h"

#include "core/text.h"

namespace weft {

Connection::OnReply Replies::expect(int task, const std::string& name) {
  const std::lock_guard lock(mutex_);
  replies_[task];
  ++missing_;
  return [this, alive = shared_from_this(), task, name](Message reply) {
    if (reply.envelope.has_failure()) {
      const Error error = error_of(reply.envelope.failure());
      const bool is_named = error.message().find(name) != std::string::npos;
      fail(is_named ? error
                    : Error(error.code(), cat(error.message(), "\n  on ", name), error.node()));
    }
    std::unique_lock replying(mutex_);
    replies_[task] = std::move(reply);
    if (--missing_ > 0) return;
    replying.unlock();
    changed_.notify_all();
  };
}

bool Replies::involves(int task) {
  const std::lock_guard lock(mutex_);
  return replies_.contains(task);
}

void Replies::fail(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!failure_ && missing_ > 0) failure_ = error;
  changed_.notify_all();
}

template <class Predicate>
bool Replies::wait_until(std::unique_lock<std::mutex>& lock, Deadline deadline, Predicate is_over) {
  if (deadline) return changed_.wait_until(lock, *deadline, is_over);
  changed_.wait(lock, is_over);
  return true;
}

std::optional<Error> Replies::wait(Deadline deadline, const std::stop_token& stop) {
  const std::stop_callback cancel(stop, [this] {
    fail({Code::cancelled, "the step was cancelled"});
  });
  std::unique_lock lock(mutex_);
  if (!wait_until(lock, deadline, [&] { return missing_ == 0 || failure_; }))
    failure_ = Error(Code::deadline_exceeded, "the step ran out of time");
  return failure_;
}

void Replies::drain(Deadline deadline) {
  std::unique_lock lock(mutex_);
  wait_until(lock, deadline, [&] { return missing_ == 0; });
}

}  // namespace weft
