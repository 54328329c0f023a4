#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <atomic>
#include <csignal>
#include <map>
#include <optional>
#include <thread>

#include "network/entries.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using OnBreak = std::stop_callback<std::function<void()>>;

class MeshStore final : public gloo::rendezvous::Store {
 public:
  explicit MeshStore(GlooContext::Options options) : options_(std::move(options)) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    options_.publish(key, std::as_writable_bytes(std::span(known_[key] = data)));
  }

  std::vector<char> get(const std::string& key) override {
    return known_.contains(key) ? known_[key] : known_[key] = options_.await(key);
  }

  using Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  const GlooContext::Options options_;
  std::map<std::string, std::vector<char>> known_;
};

// Gloo's later versions keep the store.
template <class Context, class Device>
void connect(Context& context, const std::shared_ptr<MeshStore>& store, Device& device) {
  if constexpr (requires { context.connectFullMesh(store, device); }) {
    context.connectFullMesh(store, device);
  } else {
    context.connectFullMesh(*store, device);
  }
}

// Gloo writes to sockets without MSG_NOSIGNAL, so a lost peer would kill the process. The thread
// that Gloo starts inherits the mask.
class WithoutSigpipe {
 public:
  WithoutSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  WithoutSigpipe(const WithoutSigpipe&) = delete;
  ~WithoutSigpipe() {
    if (sigismember(&before_, SIGPIPE)) return;
    const timespec no_wait{};
    sigtimedwait(&pipe_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{}, before_{};
};

// Gloo forgets a send whose write fails on its own thread, and would wait for it until the timeout.
// So after a break, this ends each wait for a send for as long as the collective lasts.
class SendWatch {
 public:
  SendWatch(gloo::transport::UnboundBuffer& sender, const std::stop_token& broken,
            std::function<void()> interrupt)
      : on_break_(broken, [this, &sender, interrupt = std::move(interrupt)] {
          // First, so that no rank gets bytes that are written over while they are sent.
          interrupt();
          while (std::this_thread::get_id() != owner_ && !has_ended_) {
            sender.abortWaitSend();
            std::this_thread::sleep_for(1ms);
          }
        }) {}
  SendWatch(const SendWatch&) = delete;
  ~SendWatch() { has_ended_ = true; }

 private:
  const std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> has_ended_ = false;
  OnBreak on_break_;
};

class Gloo final : public GlooContext {
 public:
  explicit Gloo(const Options& options)
      : broken_(options.broken),
        context_(std::make_shared<gloo::rendezvous::Context>(options.rank, options.size)) {
    const WithoutSigpipe shielded;
    gloo::transport::tcp::attr interface;
    interface.hostname = options.host;
    auto device = gloo::transport::tcp::CreateDevice(interface);
    context_->setTimeout(options.connect_timeout);
    connect(*context_, std::make_shared<MeshStore>(options), device);
    context_->setTimeout(options.timeout);
    on_break_.emplace(broken_, [this] { interrupt(); });
  }

  void all_reduce(Bytes x, Bytes sum, std::size_t element_bytes, Adder add,
                  std::uint32_t tag) override {
    const WithoutSigpipe shielded;
    gloo::AllreduceOptions options(context_);
    const auto set_buffers = [&]<class Word>(Word) {
      if (x.data() != sum.data())
        options.setInput(reinterpret_cast<Word*>(x.data()), x.size() / sizeof(Word));
      return set_output<Word>(options, sum);
    };
    const SendWatch watch =
        element_bytes == 4 ? set_buffers(std::uint32_t()) : set_buffers(std::uint64_t());
    options.setReduceFunction(add);
    options.setTag(tag);
    gloo::allreduce(options);
  }

  void all_gather(Bytes all, std::uint32_t tag) override {
    const WithoutSigpipe shielded;
    gloo::AllgatherOptions options(context_);
    const SendWatch watch = set_output<char>(options, all);
    options.setTag(tag);
    gloo::allgather(options);
  }

  void broadcast(Bytes x, int root, std::uint32_t tag) override {
    const WithoutSigpipe shielded;
    gloo::BroadcastOptions options(context_);
    const SendWatch watch = set_output<char>(options, x);
    options.setRoot(root);
    options.setTag(tag);
    gloo::broadcast(options);
  }

 private:
  // Gloo sends from its output.
  template <class Word>
  SendWatch set_output(auto& options, Bytes output) {
    auto buffer = context_->createUnboundBuffer(output.data(), output.size());
    gloo::transport::UnboundBuffer& sender = *buffer;
    options.template setOutput<Word>(std::move(buffer));
    return SendWatch(sender, broken_, [this] { interrupt(); });
  }

  // Gloo cannot cancel, but a wait that times out fails every other wait of its context.
  void interrupt() {
    try {
      char unused = 0;
      context_->createUnboundBuffer(&unused, 1)->waitRecv(1ms);
    } catch (const std::exception&) {
      return;
    }
  }

  const std::stop_token broken_;
  const std::shared_ptr<gloo::rendezvous::Context> context_;
  std::optional<OnBreak> on_break_;
};

}  // namespace

std::unique_ptr<GlooContext> connect_gloo(const GlooContext::Options& options) {
  return std::make_unique<Gloo>(options);
}

}  // namespace weft
