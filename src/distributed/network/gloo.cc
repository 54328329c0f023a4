#include <farmhash.h>
#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <csignal>

#include "core/dtypes.h"
#include "distributed/collectives/algorithms.h"
#include "formats/files.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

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

class Gloo final : public Algorithms {
 public:
  Gloo(Mesh& mesh, std::chrono::milliseconds timeout)
      : mesh_(mesh),
        context_(
            std::make_shared<gloo::rendezvous::Context>(mesh.ranks().own, mesh.ranks().size())) {
    const Ranks& ranks = mesh.ranks();
    guarded([&] {
      gloo::transport::tcp::attr interface;
      interface.hostname = host_of(ranks.tasks[ranks.own].address);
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
        options.setOutput(words<Word>(sum), sum.count());
      };
      size_of(x.dtype()) == 4 ? set_buffers(std::uint32_t()) : set_buffers(std::uint64_t());
      options.setReduceFunction(adder_for(x.dtype()));
      options.setTag(tag);
      gloo::allreduce(options);
    });
  }

  void all_gather(const Tensor& all, std::uint32_t tag) override {
    guarded([&] {
      gloo::AllgatherOptions options(context_);
      options.setOutput(words<char>(all), all.bytes().size());
      options.setTag(tag);
      gloo::allgather(options);
    });
  }

  void broadcast(const Tensor& x, int root, std::uint32_t tag) override {
    guarded([&] {
      gloo::BroadcastOptions options(context_);
      options.setOutput(words<char>(x), x.bytes().size());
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
  std::optional<std::stop_callback<std::function<void()>>> on_break_;
};

}  // namespace

std::unique_ptr<Algorithms> make_gloo_algorithms(Mesh& mesh, std::chrono::milliseconds timeout) {
  return std::make_unique<Gloo>(mesh, timeout);
}

}  // namespace weft
