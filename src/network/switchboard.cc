#include "core/text.h"
#include "network/channels.h"
#include "network/entries.h"
#include "network/stream.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::chrono::milliseconds max_failure_timeout = 24h;
// How long stopping waits for gRPC, which cannot abandon a write to a frozen peer.
constexpr auto stop_patience = 1s;

}  // namespace

int GrpcSwitchboard::listen(const std::string& address, Acceptor accept) {
  acceptor = std::move(accept);
  int port = 0;
  add_port(builder_, address, options.credentials, port);
  builder_.RegisterAsyncGenericService(&service_);
  server_ = builder_.BuildAndStart();
  if (!server_) {
    fail(Code::unavailable, options.name, " cannot listen on ", quote(address),
         ": the port is taken, or the address is not this machine's",
         options.credentials.insecure ? "" : ", or the key does not go with the certificate");
  }
  const std::lock_guard lock(delivery_);
  await_caller();
  return port;
}

void GrpcSwitchboard::await_caller() {
  const auto stream = std::make_shared<Stream>(*this);
  if (add(stream)) stream->await_caller(service_, *queue_);
}

bool GrpcSwitchboard::add(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(mutex_);
  if (!is_stopping_) streams_[stream.get()] = stream;
  return !is_stopping_;
}

void GrpcSwitchboard::remove(Stream* stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
  changed_.notify_all();
}

std::vector<std::shared_ptr<Stream>> GrpcSwitchboard::streams() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Stream>> all;
  for (const auto& [address, stream] : streams_) all.push_back(stream);
  return all;
}

void GrpcSwitchboard::serve() {
  const Clock::duration period = std::min(options.failure_timeout / 20, 100ms);
  for (Clock::time_point last_tick = Clock::now();;) {
    void* tag = nullptr;
    bool ok = false;
    const auto wait = std::chrono::nanoseconds(last_tick + period - Clock::now()).count();
    const auto status = queue_->AsyncNext(
        &tag, &ok,
        gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos(wait, GPR_TIMESPAN)));
    if (status == grpc::CompletionQueue::SHUTDOWN) return;
    const std::lock_guard lock(delivery_);
    if (status == grpc::CompletionQueue::GOT_EVENT) {
      // A copy, since the last operation to end frees its stream.
      RpcOperation(*static_cast<RpcOperation*>(tag)).on_end(ok);
    }
    const Clock::time_point now = Clock::now();
    const Clock::duration elapsed = now - last_tick;
    if (elapsed < period) continue;
    for (const auto& stream : streams())
      stream->tick(now, elapsed > 4 * period ? elapsed : Clock::duration());
    last_tick = now;
  }
}

void GrpcSwitchboard::stop() {
  {
    const std::scoped_lock lock(delivery_, mutex_);
    if (std::exchange(is_stopping_, true)) return;
    is_muted = true;
  }
  for (const auto& stream : streams()) stream->close({Code::unavailable, "it has stopped"});
  std::thread closer([core = shared_from_this()] { core->wind_down(); });
  std::unique_lock lock(mutex_);
  const bool is_done = changed_.wait_for(lock, stop_patience, [&] { return has_stopped_; });
  lock.unlock();
  is_done ? closer.join() : closer.detach();
}

void GrpcSwitchboard::wind_down() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now() + 100ms);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return streams_.empty(); });
  lock.unlock();
  queue_->Shutdown();
  thread_.join();
  server_.reset();
  lock.lock();
  has_stopped_ = true;
  changed_.notify_all();
}

std::shared_ptr<Pipe> GrpcSwitchboard::dial(const std::string& address, Pipe::Handlers handlers) {
  const auto stream = std::make_shared<Stream>(*this);
  if (!add(stream)) fail(Code::unavailable, options.name, " is stopping");
  stream->dial(address, std::move(handlers));
  return stream;
}

std::shared_ptr<Switchboard> open_switchboard(Switchboard::Options options) {
  require(options.failure_timeout >= min_failure_timeout &&
              options.failure_timeout <= max_failure_timeout,
          "the failure timeout must be from 0.1 s to a day, got ",
          std::int64_t{options.failure_timeout.count()}, " ms");
  check_credentials(options.credentials);
  quieten_grpc();
  const auto switchboard = std::make_shared<GrpcSwitchboard>(std::move(options));
  switchboard->start();
  return switchboard;
}

}  // namespace weft
