#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "distributed/network/transport_core.h"

namespace weft {

// A link as one gRPC call, which either end may have made.
class Transport::Stream final : public Link, public std::enable_shared_from_this<Stream> {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Stream(Core& core) : core_(core), heartbeat_(core.options.failure_timeout / 5) {}

  void dial(const std::string& address, const std::string& peer, Handlers handlers);
  void await_caller(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue);
  bool send(Message message) override;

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

  // The caller of these five holds the mutex.
  void* begin(RpcOperation& started);
  void greet();
  void enqueue(std::vector<SharedBytes> pieces);
  void write_next();
  void read_next();

  // The rest runs on the transport's thread.
  void on_opened(bool ok);
  void answer_other_method();
  void on_written(bool ok);
  void on_read(bool ok);
  void on_finished(bool);
  void deliver(Message message);
  void meet(const proto::Hello& hello);
  void report_closing();

  Core& core_;
  RpcOperation opened_ = operation(&Stream::on_opened);
  RpcOperation written_ = operation(&Stream::on_written);
  RpcOperation read_ = operation(&Stream::on_read);
  RpcOperation finished_ = operation(&Stream::on_finished);

  Handlers handlers_;
  std::string expected_name_;
  grpc::ByteBuffer inbox_;
  Decoder decoder_;
  bool has_met_ = false;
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
