#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "distributed/transport.h"

namespace weft {

// A client's requests to one task. None is ever sent twice: once the link has closed, every request
// fails. Thread-safe.
class Connection {
 public:
  // Gets the reply once, perhaps on the transport's thread. A lost link gives one with a failure.
  using OnReply = std::function<void(Message reply)>;
  using OnNotice = std::function<void(const proto::Envelope& notice)>;

  // Waits up to `patience` for the task to listen. `name` may be empty, for any task.
  static std::shared_ptr<Connection> open(Transport& transport, const std::string& name,
                                          const std::string& address,
                                          std::chrono::milliseconds patience, OnNotice on_notice);

  // The caller numbers the request.
  void request(Message message, OnReply on_reply);
  // The same, but waits for the reply, and throws its failure.
  Message call(Message message);
  // For a message that has no reply.
  void tell(Message message) { link_->send(std::move(message)); }

  bool is_lost() {
    const std::lock_guard lock(mutex_);
    return loss_.has_value();
  }
  // What the task calls itself.
  const std::string& name() const { return *name_; }

 private:
  void on_message(Message message);
  void on_close(const Error& reason);

  // The task and its address, for errors.
  std::string label_;
  OnNotice on_notice_;
  std::shared_ptr<Link> link_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> name_;
  std::optional<Error> loss_;
  std::map<std::uint64_t, OnReply> waiting_;
};

}  // namespace weft
