#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "network/switchboard.h"

namespace weft {

// A pipe as one gRPC call, which either end may have made.
class Stream final : public Pipe, public std::enable_shared_from_this<Stream> {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Stream(GrpcSwitchboard& core)
      : core_(core), heartbeat_(core.options.failure_timeout / 5) {}

  void dial(const std::string& address, Handlers handlers);
  void await_caller(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue);
  bool send(std::vector<SharedBytes> pieces) override;
  void set_heartbeat(std::chrono::milliseconds period) override { heartbeat_ = period; }

  // The first reason stays. The peer of a server learns it, if it still listens.
  void close(const Error& reason);

  // `pause` is how long this process itself has been held up, which is not the peer's fault.
  void tick(Clock::time_point now, Clock::duration pause);

 private:
  struct Calling {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
    grpc::Status status;
  };
  struct Called {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream{&context};
  };

  RpcOperation operation(void (Stream::*on_end)(bool ok));

  // The caller of these four holds the mutex.
  void* begin(RpcOperation& started);
  void enqueue(std::vector<SharedBytes> pieces);
  void write_next();
  void read_next();

  // The rest runs on the switchboard's thread.
  void on_opened(bool ok);
  void answer_other_method();
  void on_written(bool ok);
  void on_read(bool ok);
  void on_finished(bool);
  void report_closing();

  GrpcSwitchboard& core_;
  RpcOperation opened_ = operation(&Stream::on_opened);
  RpcOperation written_ = operation(&Stream::on_written);
  RpcOperation read_ = operation(&Stream::on_read);
  RpcOperation finished_ = operation(&Stream::on_finished);

  Handlers handlers_;
  grpc::ByteBuffer inbox_;
  Clock::duration heartbeat_;
  Clock::time_point last_heard_ = Clock::now();

  std::mutex mutex_;
  // One of these is set while gRPC has an operation of this stream.
  std::unique_ptr<Calling> calling_;
  std::unique_ptr<Called> called_;
  int operations_ = 0;
  bool is_open_ = false;
  bool is_writing_ = false;
  Clock::time_point last_written_;
  std::deque<SharedBytes> outbox_;
  // Why it has closed.
  std::optional<Error> reason_;
};

}  // namespace weft
