#include "distributed/connection.h"

#include <future>
#include <thread>

#include "core/text.h"
#include "distributed/tasks.h"
#include "weft/cluster.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds first_pause(5), longest_pause(250);

Message failure(const Error& error) {
  Message message;
  set_failure(message.envelope, error);
  return message;
}

// Something listens there, and hung up. TLS does not tell a client why it is turned away.
bool is_rejection(const Error& error) {
  for (const char* sign :
       {"andshake", "Socket closed", "reset by peer", "Broken pipe", "Peer name"}) {
    if (error.message().find(sign) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

std::shared_ptr<Connection> Connection::open(Transport& transport, const std::string& name,
                                             const std::string& address,
                                             std::chrono::milliseconds patience,
                                             OnNotice on_notice) {
  const Clock::time_point deadline = Clock::now() + patience;
  for (auto pause = first_pause;; pause = std::min(2 * pause, longest_pause)) {
    const auto connection = std::make_shared<Connection>();
    connection->label_ = cat(name.empty() ? "the task" : name, " at ", address);
    connection->on_notice_ = on_notice;
    connection->link_ = transport.dial(
        address, name,
        {[connection](Message message) { connection->on_message(std::move(message)); },
         [connection](const Error& reason) { connection->on_close(reason); }});

    std::unique_lock lock(connection->mutex_);
    connection->changed_.wait(lock, [&] { return connection->name_ || connection->loss_; });
    if (!connection->loss_) return connection;
    const Error& error = *connection->loss_;
    const bool is_rejected = is_rejection(error);
    if (error.code() != Code::unavailable || is_rejected || Clock::now() + pause >= deadline) {
      fail(error.code(), "cannot connect to ", connection->label_, ": ", error.message(),
           is_rejected ? "; check that both ends have the same cluster's credentials" : "");
    }
    lock.unlock();
    std::this_thread::sleep_for(pause);
  }
}

void Connection::request(Message message, OnReply on_reply) {
  const std::uint64_t number = message.envelope.request();
  std::unique_lock lock(mutex_);
  if (loss_) {
    const Error error(Code::aborted, cat("the session has lost ", label_, " (", loss_->message(),
                                         "); make a new session, and restore its state"));
    lock.unlock();
    return on_reply(failure(error));
  }
  waiting_[number] = std::move(on_reply);
  lock.unlock();
  try {
    // If the link has closed, `on_close` is yet to come.
    link_->send(std::move(message));
  } catch (...) {
    Message reply = failure(current_error());
    reply.envelope.set_request(number);
    on_message(std::move(reply));
  }
}

Message Connection::call(Message message) {
  const auto promise = std::make_shared<std::promise<Message>>();
  request(std::move(message), [promise](Message reply) { promise->set_value(std::move(reply)); });
  Message reply = promise->get_future().get();
  if (reply.envelope.has_failure()) throw error_of(reply.envelope.failure());
  return reply;
}

void Connection::on_message(Message message) {
  const proto::Envelope& envelope = message.envelope;
  std::unique_lock lock(mutex_);
  if (envelope.has_hello()) {
    name_ = envelope.hello().name();
    return changed_.notify_all();
  }
  const auto waiter = waiting_.extract(envelope.request());
  lock.unlock();
  if (waiter) return waiter.mapped()(std::move(message));
  if (on_notice_) on_notice_(envelope);
}

void Connection::on_close(const Error& reason) {
  std::unique_lock lock(mutex_);
  loss_ = reason;
  changed_.notify_all();
  const std::map<std::uint64_t, OnReply> waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& [number, on_reply] : waiting)
    on_reply(failure({reason.code(), cat("lost ", label_, ": ", reason.message())}));
}

TaskStatus task_status(const std::string& address, const Credentials& credentials,
                       std::chrono::milliseconds timeout) {
  Transport transport({"a client", credentials, timeout});
  const auto connection = Connection::open(transport, {}, address, timeout, {});
  Message request;
  request.envelope.set_request(1);
  request.envelope.mutable_task_status();
  const proto::TaskStatus status = connection->call(std::move(request)).envelope.task_status();
  return {connection->name(), status.sessions(), status.prepared_steps(), status.running_steps()};
}

void free_state(const Target& target) {
  require(!target.state.empty(), "the target names no state to free");
  Transport transport({"a client", target.credentials, target.failure_timeout});
  const Tasks tasks(target.cluster);
  std::optional<Error> first_error;
  for (const Tasks::Task& task : tasks.all()) {
    Message request;
    request.envelope.set_request(1);
    request.envelope.set_free_state(target.state);
    try {
      Connection::open(transport, task.name, task.address, target.failure_timeout, {})
          ->call(std::move(request));
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  }
  if (first_error) throw *first_error;
}

}  // namespace weft
