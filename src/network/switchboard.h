#pragma once

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "network/network.h"

namespace weft {

class Stream;

// What gRPC hands back when an operation ends.
struct RpcOperation {
  std::function<void(bool ok)> on_end;
};

// The completion queue and its thread, which keeps it alive until gRPC has let go of it.
class GrpcSwitchboard final : public Switchboard,
                              public std::enable_shared_from_this<GrpcSwitchboard> {
 public:
  explicit GrpcSwitchboard(Options given) : options(std::move(given)) {}

  void start() {
    thread_ = std::thread([this] { serve(); });
  }
  int listen(const std::string& address, Acceptor accept) override;
  std::shared_ptr<Pipe> dial(const std::string& address, Pipe::Handlers handlers) override;
  void await_caller();
  // Says whether it was added, which it is not once it stops.
  bool add(const std::shared_ptr<Stream>& stream);
  void remove(Stream* stream);
  void stop() override;

  const Options options;
  grpc::CompletionQueue& queue() { return *queue_; }
  Acceptor acceptor;
  // Set, between two events, when handlers may no longer be called.
  bool is_muted = false;

 private:
  void serve();
  std::vector<std::shared_ptr<Stream>> streams();
  void wind_down();

  grpc::ServerBuilder builder_;
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_ = builder_.AddCompletionQueue();
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::Server> server_;
  std::thread thread_;
  // Held while an event is handled.
  std::mutex delivery_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<Stream*, std::shared_ptr<Stream>> streams_;
  bool is_stopping_ = false;
  bool has_stopped_ = false;
};

}  // namespace weft
