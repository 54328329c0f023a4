#pragma once

// All that weft asks of gRPC, Gloo and OpenSSL. This folder becomes a module that is loaded only
// when a cluster is used, and so knows no more of weft than its errors and text.

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "weft/error.h"
#include "weft/target.h"

namespace weft {

inline constexpr std::chrono::milliseconds min_failure_timeout{100};

// Bytes that stay valid while `owner` lives.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

// Carries bytes both ways, and closes for good when the connection breaks or the peer falls silent.
// Thread-safe.
class Pipe {
 public:
  // They run on the switchboard's one thread.
  struct Handlers {
    // If this throws, the pipe closes with that error.
    std::function<void(Pipe& pipe, std::span<const std::byte> bytes)> on_bytes;
    // Comes last, and once.
    std::function<void(const Error& reason)> on_close;
  };

  virtual ~Pipe() = default;
  // Queues them, or says that the pipe has closed.
  virtual bool send(std::vector<SharedBytes> pieces) = 0;
  // For a handler, once it knows how soon the peer would give up.
  virtual void set_heartbeat(std::chrono::milliseconds period) = 0;
};

// Makes and takes pipes.
class Switchboard {
 public:
  struct Options {
    // For errors.
    std::string name;
    Credentials credentials;
    std::chrono::milliseconds failure_timeout;
    // What each pipe sends first, and what when it has nothing else to send.
    std::vector<SharedBytes> greeting, heartbeat;
  };
  using Acceptor = std::function<Pipe::Handlers(const std::shared_ptr<Pipe>& pipe)>;

  // Gives the port that it took. It may be called once.
  virtual int listen(const std::string& address, Acceptor accept) = 0;
  // Connects in the background.
  virtual std::shared_ptr<Pipe> dial(const std::string& address, Pipe::Handlers handlers) = 0;
  // Closes every pipe, as must be done before it goes. No handler is called once this has returned.
  virtual void stop() = 0;

 protected:
  ~Switchboard() = default;
};

// sum[i] = a[i] + b[i]
using Adder = void (*)(void* sum, const void* a, const void* b, std::size_t count);

// Gloo's plaintext connections among a group's ranks. Its failures are Gloo's own exceptions.
class GlooContext {
 public:
  struct Options {
    int rank, size;
    std::string host;
    std::chrono::milliseconds connect_timeout, timeout;
    // Ends every collective.
    std::stop_token broken;
    // How the ranks tell each other their addresses. Each key has one writer.
    std::function<void(const std::string& key, std::span<std::byte> value)> publish;
    std::function<std::vector<char>(const std::string& key)> await;
  };
  using Bytes = std::span<std::byte>;

  virtual ~GlooContext() = default;
  // Elements have 4 or 8 bytes. `x` may be `sum` itself.
  virtual void all_reduce(Bytes x, Bytes sum, std::size_t element_bytes, Adder add,
                          std::uint32_t tag) = 0;
  virtual void all_gather(Bytes all, std::uint32_t tag) = 0;
  virtual void broadcast(Bytes x, int root, std::uint32_t tag) = 0;
};

// The names of a Kubernetes TLS secret's files.
inline constexpr char authority_file[] = "ca.crt", certificate_file[] = "tls.crt",
                      key_file[] = "tls.key";

// What the module's one symbol, `weft_network`, is.
struct Network {
  std::shared_ptr<Switchboard> (*open_switchboard)(Switchboard::Options options);
  std::unique_ptr<GlooContext> (*connect_gloo)(const GlooContext::Options& options);
  Credentials (*issue_credentials)(std::chrono::hours lifetime);
  // Checks those that were read from `folder`, and adds their server name.
  Credentials (*vet_credentials)(Credentials credentials, const std::filesystem::path& folder);
};

}  // namespace weft
