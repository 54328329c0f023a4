// gRPC is slow to compile, so only this file includes it.

#include "distributed/transport.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "core/text.h"
#include "distributed/tasks.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr char link_method[] = "/weft.Task/Link";
constexpr char health_method[] = "/grpc.health.v1.Health/Check";
// A HealthCheckResponse whose status is SERVING.
constexpr char serving_response[] = "\x08\x01";

// The most bytes in one gRPC message. It is copied while it is still in the receiver's cache.
constexpr std::size_t chunk_bytes = 1 << 20;
constexpr std::chrono::milliseconds min_failure_timeout = 100ms, max_failure_timeout = 24h;
// How long stopping waits for gRPC, which cannot abandon a write to a frozen peer.
constexpr auto stop_patience = 1s;

constexpr std::pair<const char*, int> channel_settings[] = {
    {GRPC_ARG_ALLOW_REUSEPORT, 0},
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    // Otherwise a new link would inherit an old one's connection, and its back-off.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    {GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * chunk_bytes},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 * chunk_bytes},
};

void check_options(const TransportOptions& options) {
  require(options.failure_timeout >= min_failure_timeout &&
              options.failure_timeout <= max_failure_timeout,
          "the failure timeout must be from 0.1 s to a day, got ",
          std::int64_t{options.failure_timeout.count()}, " ms");
  const Credentials& given = options.credentials;
  if (given.insecure) return;
  require(!given.authority.empty() && !given.certificate.empty() && !given.private_key.empty(),
          "a cluster needs credentials: an authority, a certificate and a private key; "
          "plaintext needs Credentials::insecure or --insecure");
  const auto require_pem = [](const std::string& text, const char* part) {
    require(text.find("-----BEGIN ") != std::string::npos, "the credentials' ", part,
            " is not PEM text");
  };
  require_pem(given.authority, "authority");
  require_pem(given.certificate, "certificate");
  require_pem(given.private_key, "private key");
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const Credentials& given) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : channel_settings) arguments.SetInt(name, value);
  if (!given.insecure && !given.server_name.empty())
    arguments.SetSslTargetNameOverride(given.server_name);
  return grpc::CreateCustomChannel(
      "dns:///" + address,
      given.insecure
          ? grpc::InsecureChannelCredentials()
          : grpc::SslCredentials({given.authority, given.private_key, given.certificate}),
      arguments);
}

std::shared_ptr<grpc::ServerCredentials> server_credentials(const Credentials& given) {
  if (given.insecure) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = given.authority;
  tls.pem_key_cert_pairs.push_back({given.private_key, given.certificate});
  return grpc::SslServerCredentials(tls);
}

// Takes one gRPC message's worth from the front of the queue, without copying.
grpc::ByteBuffer take_chunk(std::deque<SharedBytes>& queue) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices;
  for (std::size_t room = chunk_bytes; room > 0 && !queue.empty();) {
    SharedBytes& piece = queue.front();
    const std::size_t size = std::min(room, piece.bytes.size());
    slices.emplace_back(
        const_cast<std::byte*>(piece.bytes.data()), size,
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(piece.owner));
    room -= size;
    piece.bytes = piece.bytes.subspan(size);
    if (piece.bytes.empty()) queue.pop_front();
  }
  return {slices.data(), slices.size()};
}

// What gRPC hands back when an operation ends.
struct Operation {
  std::function<void(bool ok)> on_end;
};

}  // namespace

// The completion queue and its thread, which keeps the core alive until gRPC has let go of it.
class Transport::Core : public std::enable_shared_from_this<Core> {
 public:
  explicit Core(TransportOptions given) : options(std::move(given)) {}

  void start() {
    thread_ = std::thread([this] { serve(); });
  }
  std::string listen(const std::string& address, Acceptor accept);
  void await_caller();
  // Says whether it was added, which it is not once the transport stops.
  bool add(const std::shared_ptr<Stream>& stream);
  void remove(Stream* stream);
  void stop();

  const TransportOptions options;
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

class Transport::Stream final : public Link, public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(Core& core) : core_(core), heartbeat_(core.options.failure_timeout / 5) {}

  void dial(const std::string& address, const std::string& peer, Handlers handlers) {
    const std::lock_guard lock(mutex_);
    handlers_ = std::move(handlers);
    expected_name_ = peer;
    calling_ = std::make_unique<Calling>();
    calling_->stream = grpc::GenericStub(open_channel(address, core_.options.credentials))
                           .PrepareCall(&calling_->context, link_method, &core_.queue());
    greet();
    calling_->stream->StartCall(begin(opened_));
    if (reason_) calling_->context.TryCancel();
  }

  void await_caller(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue) {
    const std::lock_guard lock(mutex_);
    called_ = std::make_unique<Called>();
    service.RequestCall(&called_->context, &called_->stream, &queue, &queue, begin(opened_));
  }

  bool send(Message message) override {
    std::vector<SharedBytes> pieces = encode(std::move(message));
    const std::lock_guard lock(mutex_);
    if (reason_) return false;
    enqueue(std::move(pieces));
    return true;
  }

  // The first reason stays. The peer of a server learns it, if it still listens.
  void close(const Error& reason) {
    const std::lock_guard lock(mutex_);
    if (reason_) return;
    reason_ = reason;
    outbox_.clear();
    if (calling_) calling_->context.TryCancel();
    write_next();
  }

  // `pause` is how long this process itself has been held up, which is not the peer's fault.
  void tick(Clock::time_point now, Clock::duration pause) {
    {
      const std::lock_guard lock(mutex_);
      if (!calling_ && !is_open_) return;
      if (!reason_ && !is_writing_ && now - last_written_ >= heartbeat_) enqueue(encode({}));
    }
    last_heard_ += pause;
    const auto limit = core_.options.failure_timeout * 4 / 5;
    if (now - last_heard_ < limit) return;
    close({Code::unavailable, cat("it has been silent for ", double(limit.count()) / 1000, " s")});
    if (called_) called_->context.TryCancel();
    report_closing();
  }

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

  Operation operation(void (Stream::*on_end)(bool ok)) {
    return {[this, on_end](bool ok) {
      const std::shared_ptr<Stream> alive = shared_from_this();
      (this->*on_end)(ok);
      std::unique_lock lock(mutex_);
      if (--operations_ > 0) return;
      // A link that is held longer must not hold gRPC's objects, which need the queue.
      calling_.reset();
      called_.reset();
      is_open_ = false;
      lock.unlock();
      report_closing();
      core_.remove(this);
    }};
  }

  // The caller of these five holds the mutex.
  void* begin(Operation& started) {
    ++operations_;
    return &started;
  }

  void greet() {
    Message message;
    proto::Hello& hello = *message.envelope.mutable_hello();
    hello.set_protocol(core_.options.protocol);
    hello.set_name(core_.options.name);
    hello.set_failure_timeout_ms(core_.options.failure_timeout.count());
    enqueue(encode(std::move(message)));
  }

  void enqueue(std::vector<SharedBytes> pieces) {
    for (SharedBytes& piece : pieces) outbox_.push_back(std::move(piece));
    write_next();
  }

  void write_next() {
    if (!is_open_ || is_writing_) return;
    if (reason_ && called_) {
      const auto code = static_cast<grpc::StatusCode>(reason_->code());
      called_->stream.Finish({code, reason_->message()}, begin(finished_));
    } else if (!outbox_.empty()) {
      const grpc::ByteBuffer chunk = take_chunk(outbox_);
      called_ ? called_->stream.Write(chunk, begin(written_))
              : calling_->stream->Write(chunk, begin(written_));
    } else {
      return;
    }
    is_writing_ = true;
    last_written_ = Clock::now();
  }

  void read_next() {
    called_ ? called_->stream.Read(&inbox_, begin(read_))
            : calling_->stream->Read(&inbox_, begin(read_));
  }

  // The rest runs on the transport's thread.
  void on_opened(bool ok) {
    if (!ok) return on_read(false);
    if (called_) {
      core_.await_caller();
      last_heard_ = Clock::now();
      if (called_->context.method() != link_method) return answer_other_method();
      if (!core_.is_muted) handlers_ = core_.acceptor(shared_from_this());
    }
    const std::lock_guard lock(mutex_);
    is_open_ = true;
    if (called_) greet();
    write_next();
    read_next();
  }

  void answer_other_method() {
    const std::lock_guard lock(mutex_);
    if (called_->context.method() == health_method) {
      const grpc::Slice response{std::string(serving_response)};
      called_->stream.WriteAndFinish({&response, 1}, {}, grpc::Status::OK, begin(finished_));
    } else {
      called_->stream.Finish({grpc::UNIMPLEMENTED, "this is a weft task"}, begin(finished_));
    }
  }

  void on_written(bool ok) {
    const std::lock_guard lock(mutex_);
    // If not, the read fails too, and finds out why.
    is_writing_ = !ok;
    write_next();
  }

  void on_read(bool ok) {
    if (!ok && called_) {
      close({Code::unavailable, "the connection was closed"});
      return report_closing();
    }
    std::vector<grpc::Slice> slices;
    if (ok) (void)inbox_.Dump(&slices);
    inbox_.Clear();
    {
      const std::lock_guard lock(mutex_);
      if (!ok) return calling_->stream->Finish(&calling_->status, begin(finished_));
      if (reason_) return;
      read_next();
    }
    last_heard_ = Clock::now();
    try {
      for (const grpc::Slice& slice : slices) {
        decoder_.feed(std::as_bytes(std::span(slice.begin(), slice.size())),
                      [this](Message message) { deliver(std::move(message)); });
      }
    } catch (...) {
      close(current_error());
      report_closing();
    }
  }

  void on_finished(bool) {
    if (!calling_) return;
    const Code code = code_numbered(calling_->status.error_code());
    const std::string& message = calling_->status.error_message();
    // gRPC has several codes for a connection that breaks.
    const bool is_refusal = code != Code::cancelled && code != Code::internal;
    close({is_refusal ? code : Code::unavailable,
           message.empty() ? "the connection was closed" : message});
    report_closing();
  }

  void deliver(Message message) {
    const proto::Envelope& envelope = message.envelope;
    require(envelope.has_hello() != has_met_, "a link must open with one Hello");
    if (!std::exchange(has_met_, true)) meet(envelope.hello());
    const bool is_heartbeat = envelope.body_case() == 0 && envelope.request() == 0;
    if (!is_heartbeat && !core_.is_muted && handlers_.on_message)
      handlers_.on_message(std::move(message));
  }

  void meet(const proto::Hello& hello) {
    const TransportOptions& own = core_.options;
    if (hello.protocol() != own.protocol) {
      fail(Code::failed_precondition, hello.name(), " speaks version ", hello.protocol(),
           " of weft's protocol, and ", own.name, " version ", own.protocol);
    }
    if (!expected_name_.empty() && hello.name() != expected_name_)
      fail(Code::failed_precondition, "the task at that address is ", hello.name());
    const std::chrono::milliseconds timeout(hello.failure_timeout_ms());
    heartbeat_ = std::clamp(timeout, min_failure_timeout, own.failure_timeout) / 5;
  }

  void report_closing() {
    const Handlers handlers = std::exchange(handlers_, {});
    if (handlers.on_close && !core_.is_muted) handlers.on_close(*reason_);
  }

  Core& core_;
  Operation opened_ = operation(&Stream::on_opened);
  Operation written_ = operation(&Stream::on_written);
  Operation read_ = operation(&Stream::on_read);
  Operation finished_ = operation(&Stream::on_finished);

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

std::string Transport::Core::listen(const std::string& address, Acceptor accept) {
  port_of(address);
  acceptor = std::move(accept);
  int port = 0;
  for (const auto& [name, value] : channel_settings) builder_.AddChannelArgument(name, value);
  builder_.AddListeningPort(address, server_credentials(options.credentials), &port);
  builder_.RegisterAsyncGenericService(&service_);
  server_ = builder_.BuildAndStart();
  if (!server_) {
    fail(Code::unavailable, options.name, " cannot listen on ", quote(address),
         ": the port is taken, or the address is not this machine's",
         options.credentials.insecure ? "" : ", or the key does not go with the certificate");
  }
  const std::lock_guard lock(delivery_);
  await_caller();
  return cat(address.substr(0, address.rfind(':') + 1), port);
}

void Transport::Core::await_caller() {
  const auto stream = std::make_shared<Stream>(*this);
  if (add(stream)) stream->await_caller(service_, *queue_);
}

bool Transport::Core::add(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(mutex_);
  if (!is_stopping_) streams_[stream.get()] = stream;
  return !is_stopping_;
}

void Transport::Core::remove(Stream* stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
  changed_.notify_all();
}

std::vector<std::shared_ptr<Transport::Stream>> Transport::Core::streams() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Stream>> all;
  for (const auto& [address, stream] : streams_) all.push_back(stream);
  return all;
}

void Transport::Core::serve() {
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
      Operation(*static_cast<Operation*>(tag)).on_end(ok);
    }
    const Clock::time_point now = Clock::now();
    const Clock::duration elapsed = now - last_tick;
    if (elapsed < period) continue;
    for (const auto& stream : streams())
      stream->tick(now, elapsed > 4 * period ? elapsed : Clock::duration());
    last_tick = now;
  }
}

void Transport::Core::stop() {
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

void Transport::Core::wind_down() {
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

Transport::Transport(TransportOptions options) {
  check_options(options);
  core_ = std::make_shared<Core>(std::move(options));
  core_->start();
}

Transport::~Transport() { stop(); }

std::string Transport::listen(const std::string& address, Acceptor accept) {
  return core_->listen(address, std::move(accept));
}

std::shared_ptr<Link> Transport::dial(const std::string& address, const std::string& peer,
                                      Link::Handlers handlers) {
  port_of(address);
  const auto stream = std::make_shared<Stream>(*core_);
  if (!core_->add(stream)) fail(Code::unavailable, core_->options.name, " is stopping");
  stream->dial(address, peer, std::move(handlers));
  return stream;
}

void Transport::stop() { core_->stop(); }

}  // namespace weft
