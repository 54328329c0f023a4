#pragma once

// Links between processes, each of which is one gRPC stream.

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "distributed/wire.h"
#include "weft/target.h"

namespace weft {

// Delivers messages in order and at most once. It opens with a Hello each way, and closes for good
// when the connection breaks or the peer falls silent. Thread-safe.
class Link {
 public:
  // They run on the transport's one thread, and so must neither wait nor compute.
  struct Handlers {
    // The first message is the peer's Hello. If this throws, the link closes with that error.
    std::function<void(Message message)> on_message;
    // Comes last, and once. The error does not name the peer.
    std::function<void(const Error& reason)> on_close;
  };

  virtual ~Link() = default;
  // Queues the message, or says that the link has closed. Its tensors must not change meanwhile.
  virtual bool send(Message message) = 0;
};

struct TransportOptions {
  // What its Hello says.
  std::string name;
  Credentials credentials;
  std::chrono::milliseconds failure_timeout;
  int protocol = protocol_version;
};

class Transport {
 public:
  using Acceptor = std::function<Link::Handlers(const std::shared_ptr<Link>& link)>;

  explicit Transport(TransportOptions options);
  ~Transport();

  // Gives the address with the port that it took. It may be called once.
  std::string listen(const std::string& address, Acceptor accept);
  // Connects in the background. The peer must have the name `peer`, unless that is empty.
  std::shared_ptr<Link> dial(const std::string& address, const std::string& peer,
                             Link::Handlers handlers);
  // Closes every link. No handler is called once this has returned. Handlers must not call it.
  void stop();

 private:
  const TransportOptions options_;
  std::shared_ptr<Switchboard> switchboard_;
};

}  // namespace weft
