#include "distributed/transport.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "distributed/network_module.h"
#include "distributed/tasks.h"

namespace weft {
namespace {

class PipeLink final : public Link {
 public:
  explicit PipeLink(std::shared_ptr<Pipe> pipe) : pipe_(std::move(pipe)) {}
  bool send(Message message) override { return pipe_->send(encode(std::move(message))); }

 private:
  const std::shared_ptr<Pipe> pipe_;
};

// Makes messages of what a pipe brings.
class Reader {
 public:
  // It keeps `link` for as long as the pipe is open.
  static Pipe::Handlers for_pipe(const TransportOptions& own, std::string peer,
                                 Link::Handlers handlers, std::shared_ptr<Link> link = nullptr) {
    const auto reader =
        std::make_shared<Reader>(own, std::move(peer), std::move(handlers.on_message));
    return {[reader, link = std::move(link)](Pipe& pipe, std::span<const std::byte> bytes) {
              reader->decoder_.feed(
                  bytes, [&](Message message) { reader->deliver(pipe, std::move(message)); });
            },
            std::move(handlers.on_close)};
  }

  Reader(TransportOptions own, std::string peer, std::function<void(Message)> on_message)
      : own_(std::move(own)), peer_(std::move(peer)), on_message_(std::move(on_message)) {}

 private:
  void deliver(Pipe& pipe, Message message) {
    const proto::Envelope& envelope = message.envelope;
    require(envelope.has_hello() != has_met_, "a link must open with one Hello");
    if (!std::exchange(has_met_, true)) meet(pipe, envelope.hello());
    const bool is_heartbeat = envelope.body_case() == 0 && envelope.request() == 0;
    if (!is_heartbeat && on_message_) on_message_(std::move(message));
  }

  void meet(Pipe& pipe, const proto::Hello& hello) const {
    if (hello.protocol() != own_.protocol) {
      fail(Code::failed_precondition, hello.name(), " speaks version ", hello.protocol(),
           " of weft's protocol, and ", own_.name, " version ", own_.protocol);
    }
    if (!peer_.empty() && hello.name() != peer_)
      fail(Code::failed_precondition, "the task at that address is ", hello.name());
    const std::chrono::milliseconds timeout(hello.failure_timeout_ms());
    pipe.set_heartbeat(std::clamp(timeout, min_failure_timeout, own_.failure_timeout) / 5);
  }

  const TransportOptions own_;
  const std::string peer_;
  const std::function<void(Message)> on_message_;
  Decoder decoder_;
  bool has_met_ = false;
};

}  // namespace

Transport::Transport(TransportOptions options) : options_(std::move(options)) {
  Message greeting;
  proto::Hello& hello = *greeting.envelope.mutable_hello();
  hello.set_protocol(options_.protocol);
  hello.set_name(options_.name);
  hello.set_failure_timeout_ms(options_.failure_timeout.count());
  switchboard_ =
      network().open_switchboard({options_.name, options_.credentials, options_.failure_timeout,
                                  encode(std::move(greeting)), encode({})});
}

Transport::~Transport() { stop(); }

std::string Transport::listen(const std::string& address, Acceptor accept) {
  port_of(address);
  const int port = switchboard_->listen(
      address, [own = options_, accept = std::move(accept)](const std::shared_ptr<Pipe>& pipe) {
        const auto link = std::make_shared<PipeLink>(pipe);
        return Reader::for_pipe(own, {}, accept(link), link);
      });
  return cat(address.substr(0, address.rfind(':') + 1), port);
}

std::shared_ptr<Link> Transport::dial(const std::string& address, const std::string& peer,
                                      Link::Handlers handlers) {
  port_of(address);
  return std::make_shared<PipeLink>(
      switchboard_->dial(address, Reader::for_pipe(options_, peer, std::move(handlers))));
}

void Transport::stop() { switchboard_->stop(); }

}  // namespace weft
