#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "weft/error.h"
#include "weft/tensor.h"

namespace weft {

// Messages between processes of one machine, over Unix sockets. Any user could connect to those, so
// a caller is heard only once it has shown the secret in the listener's invitation. Thread-safe.
class LocalLinks {
 public:
  using OnMessage = std::function<void(std::uint32_t tag, Tensor bytes)>;
  using OnError = std::function<void(const Error& error)>;

  // It listens until `stop`, which also ends every `send`. The handlers run on its own thread.
  LocalLinks(OnMessage on_message, OnError on_error, const std::stop_token& stop);
  // `stop` must have been asked for.
  ~LocalLinks();

  // Must reach the other processes by a way that is secure.
  const std::string& invitation() const { return invitation_; }
  // False if the link is lost.
  bool send(const std::string& invitation, std::uint32_t tag, std::span<std::byte> bytes);

 private:
  class Socket;
  struct Peer;
  void listen();

  const OnMessage on_message_;
  const OnError on_error_;
  const std::stop_token stop_;
  // The socket's name, and then the secret.
  const std::string invitation_;
  const std::unique_ptr<Socket> listener_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Peer>> peers_;
  std::jthread thread_;
};

}  // namespace weft
