#include <farmhash.h>

#include "core/dtypes.h"
#include "distributed/collectives/algorithms.h"
#include "distributed/hosts.h"
#include "distributed/network_module.h"
#include "formats/files.h"

namespace weft {
namespace {

std::string reachable_host(const Ranks& ranks) {
  std::string own = host_of(ranks.tasks[ranks.own].address);
  if (!is_misled_to_loopback(own)) return own;
  for (const Tasks::Task& task : ranks.tasks) {
    const std::string towards = own_address_towards(host_of(task.address));
    if (!towards.empty() && !is_loopback(towards)) return towards;
  }
  return own;
}

class OverGloo final : public Algorithms {
 public:
  OverGloo(Mesh& mesh, std::chrono::milliseconds timeout) : mesh_(mesh) {
    const Ranks& ranks = mesh.ranks();
    const auto publish = [&mesh, &ranks](const std::string& key, std::span<std::byte> value) {
      for (int distance = 1; distance < ranks.size(); ++distance)
        mesh.send(ranks.after(distance), util::Fingerprint32(key), value);
    };
    const auto await = [&mesh](const std::string& key) {
      const Tensor message = mesh.receive(util::Fingerprint32(key));
      const std::string_view text = as_text(message.bytes());
      return std::vector(text.begin(), text.end());
    };
    guarded([&] {
      context_ = network().connect_gloo({ranks.own, ranks.size(), reachable_host(ranks),
                                         ranks.session.target->failure_timeout, timeout,
                                         mesh.broken(), publish, await});
    });
  }

  void all_reduce(const Tensor& x, const Tensor& sum, std::uint32_t tag) override {
    guarded([&] {
      context_->all_reduce(x.bytes(), sum.bytes(), size_of(x.dtype()), adder_for(x.dtype()), tag);
    });
  }
  void all_gather(const Tensor& all, std::uint32_t tag) override {
    guarded([&] { context_->all_gather(all.bytes(), tag); });
  }
  void broadcast(const Tensor& x, int root, std::uint32_t tag) override {
    guarded([&] { context_->broadcast(x.bytes(), root, tag); });
  }

 private:
  void guarded(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      // Gloo knows only which socket closed. The mesh soon learns which task is to blame.
      throw mesh_.failure(std::chrono::seconds(1))
          .value_or(Error(Code::unavailable, cat("Gloo: ", error.what())));
    }
  }

  Mesh& mesh_;
  std::unique_ptr<GlooContext> context_;
};

}  // namespace

std::unique_ptr<Algorithms> make_gloo_algorithms(Mesh& mesh, std::chrono::milliseconds timeout) {
  return std::make_unique<OverGloo>(mesh, timeout);
}

}  // namespace weft
