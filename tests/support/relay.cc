#include "support/relay.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <span>
#include <utility>

#include "core/text.h"
#include "distributed/tasks.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Relay::Relay(const std::string& destination) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in own = loopback(0);
  socklen_t size = sizeof own;
  auto* const generic = reinterpret_cast<sockaddr*>(&own);
  require(bind(listener_, generic, size) == 0 && listen(listener_, 16) == 0 &&
              getsockname(listener_, generic, &size) == 0,
          "the relay cannot listen");
  address_ = cat("127.0.0.1:", int{ntohs(own.sin_port)});
  thread_ = std::jthread(
      [this, port = port_of(destination)](const std::stop_token& stop) { serve(port, stop); });
}

Relay::~Relay() {
  thread_ = {};
  close(listener_);
}

void Relay::serve(int port, const std::stop_token& stop) {
  // The listener and a gap, and then the two ends of each connection.
  std::vector<pollfd> sockets{{listener_, POLLIN}, {-1}};
  const auto hang_up = [&](std::size_t i) {
    if (sockets[i].fd >= 0) close(std::exchange(sockets[i].fd, -1));
  };
  while (!stop.stop_requested()) {
    poll(sockets.data(), sockets.size(), 5);
    if (is_stalled_) {
      std::this_thread::sleep_for(5ms);
      continue;
    }
    for (std::size_t i = 2; i < sockets.size(); ++i) {
      if (!sockets[i].revents || sockets[i].fd < 0) continue;
      char bytes[1 << 16];
      const ssize_t count = read(sockets[i].fd, bytes, sizeof bytes);
      bytes_ += std::max<ssize_t>(count, 0);
      if (count > 0 && send(sockets[i ^ 1].fd, bytes, count, MSG_NOSIGNAL) == count) continue;
      hang_up(i);
      hang_up(i ^ 1);
    }
    if (!sockets[0].revents) continue;
    sockets.push_back({accept(listener_, nullptr, nullptr), POLLIN});
    sockets.push_back({socket(AF_INET, SOCK_STREAM, 0), POLLIN});
    for (const int on = 1; const pollfd& end : std::span(sockets).last(2))
      setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const sockaddr_in far = loopback(port);
    (void)connect(sockets.back().fd, reinterpret_cast<const sockaddr*>(&far), sizeof far);
  }
  for (std::size_t i = 2; i < sockets.size(); ++i) hang_up(i);
}

}  // namespace weft::test
