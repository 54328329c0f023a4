#include <farmhash.h>
#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "core/dtypes.h"
#include "distributed/collectives/algorithms.h"
#include "distributed/hosts.h"
#include "formats/files.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using OnBreak = std::stop_callback<std::function<void()>>;

// Where Gloo's ranks publish their addresses. Each key has one writer.
class MeshStore final : public gloo::rendezvous::Store {
 public:
  explicit MeshStore(Mesh& mesh) : mesh_(mesh) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    const std::span bytes = std::as_writable_bytes(std::span(known_[key] = data));
    for (int distance = 1; distance < mesh_.ranks().size(); ++distance)
      mesh_.send(mesh_.ranks().after(distance), util::Fingerprint32(key), bytes);
  }

  std::vector<char> get(const std::string& key) override {
    if (known_.contains(key)) return known_[key];
    const Tensor message = mesh_.receive(util::Fingerprint32(key));
    const std::string_view text = as_text(message.bytes());
    return known_[key] = {text.begin(), text.end()};
  }

  using Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  Mesh& mesh_;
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

std::string reachable_host(const Ranks& ranks) {
  std::string own = host_of(ranks.tasks[ranks.own].address);
  if (!is_misled_to_loopback(own)) return own;
  for (const Tasks::Task& task : ranks.tasks) {
    const std::string towards = own_address_towards(host_of(task.address));
    if (!towards.empty() && !is_loopback(towards)) return towards;
  }
  return own;
}

class Gloo final : public Algorithms {
 public:
  Gloo(Mesh& mesh, std::chrono::milliseconds timeout)
      : mesh_(mesh),
        context_(
            std::make_shared<gloo::rendezvous::Context>(mesh.ranks().own, mesh.ranks().size())) {
    const Ranks& ranks = mesh.ranks();
    guarded([&] {
      gloo::transport::tcp::attr interface;
      interface.hostname = reachable_host(ranks);
      auto device = gloo::transport::tcp::CreateDevice(interface);
      context_->setTimeout(ranks.session.target->failure_timeout);
      connect(*context_, std::make_shared<MeshStore>(mesh), device);
    });
    context_->setTimeout(timeout);
    on_break_.emplace(mesh.broken(), [this] { interrupt(); });
  }

  void all_reduce(const Tensor& x, const Tensor& sum, std::uint32_t tag) override {
    guarded([&] {
      gloo::AllreduceOptions options(context_);
      const auto set_buffers = [&]<class Word>(Word) {
        if (x.bytes().data() != sum.bytes().data()) options.setInput(words<Word>(x), x.count());
        return set_output<Word>(options, sum);
      };
      const SendWatch watch =
          size_of(x.dtype()) == 4 ? set_buffers(std::uint32_t()) : set_buffers(std::uint64_t());
      options.setReduceFunction(adder_for(x.dtype()));
      options.setTag(tag);
      gloo::allreduce(options);
    });
  }

  void all_gather(const Tensor& all, std::uint32_t tag) override {
    guarded([&] {
      gloo::AllgatherOptions options(context_);
      const SendWatch watch = set_output<char>(options, all);
      options.setTag(tag);
      gloo::allgather(options);
    });
  }

  void broadcast(const Tensor& x, int root, std::uint32_t tag) override {
    guarded([&] {
      gloo::BroadcastOptions options(context_);
      const SendWatch watch = set_output<char>(options, x);
      options.setRoot(root);
      options.setTag(tag);
      gloo::broadcast(options);
    });
  }

 private:
  template <class Word>
  static Word* words(const Tensor& x) {
    return reinterpret_cast<Word*>(x.bytes().data());
  }

  // Gloo sends from its output.
  template <class Word>
  SendWatch set_output(auto& options, const Tensor& output) {
    auto buffer = context_->createUnboundBuffer(output.bytes().data(), output.bytes().size());
    gloo::transport::UnboundBuffer& sender = *buffer;
    options.template setOutput<Word>(std::move(buffer));
    return SendWatch(sender, mesh_.broken(), [this] { interrupt(); });
  }

  void guarded(const std::function<void()>& work) {
    try {
      const WithoutSigpipe shielded;
      work();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      // Gloo knows only which socket closed. The mesh soon learns which task is to blame.
      throw mesh_.failure(1s).value_or(Error(Code::unavailable, cat("Gloo: ", error.what())));
    }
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

  Mesh& mesh_;
  const std::shared_ptr<gloo::rendezvous::Context> context_;
  std::optional<OnBreak> on_break_;
};

}  // namespace

std::unique_ptr<Algorithms> make_gloo_algorithms(Mesh& mesh, std::chrono::milliseconds timeout) {
  return std::make_unique<Gloo>(mesh, timeout);
}

}  // namespace weft
