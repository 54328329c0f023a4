#include "distributed/collectives/local_links.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <optional>
#include <random>

#include "core/tensors.h"
#include "core/text.h"

namespace weft {
namespace {

constexpr std::size_t name_bytes = 32, secret_bytes = 32;
// Callers that have yet to show the secret. The oldest makes room.
constexpr std::size_t max_strangers = 64;

struct Header {
  std::int64_t tag, bytes;
};

std::string random_letters(std::size_t count) {
  std::random_device entropy;
  std::string letters;
  while (letters.size() < count) letters += static_cast<char>('a' + entropy() % 16);
  return letters;
}

// In Linux's abstract namespace, so that nothing is left on the disk.
bool use_address(auto use, int descriptor, std::string_view invitation) {
  sockaddr_un address{AF_UNIX};
  invitation.copy(address.sun_path + 1, name_bytes);
  return use(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

// A stop ends every wait on it.
class LocalLinks::Socket {
 public:
  explicit Socket(const std::stop_token& stop,
                  int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : descriptor_(descriptor) {
    if (descriptor < 0)
      fail(Code::resource_exhausted, "cannot open a socket: ", std::strerror(errno));
    on_stop_.emplace(stop, [descriptor] { shutdown(descriptor, SHUT_RDWR); });
  }
  Socket(const Socket&) = delete;
  ~Socket() {
    on_stop_.reset();
    close(descriptor_);
  }

  int descriptor() const { return descriptor_; }
  bool write(std::span<const std::byte> bytes) const {
    return move_all(::send, bytes, MSG_NOSIGNAL);
  }
  bool read(std::span<std::byte> bytes, int flags = MSG_WAITALL) const {
    return move_all(recv, bytes, flags);
  }

 private:
  bool move_all(auto move, auto bytes, int flags) const {
    while (!bytes.empty()) {
      const ssize_t count = move(descriptor_, bytes.data(), bytes.size(), flags);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
    return true;
  }

  int descriptor_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

struct LocalLinks::Peer {
  Peer(std::string_view invitation, const std::stop_token& stop) : socket(stop) {
    // The kernel grants as much as it may. If either of the others fails, so does the next write.
    constexpr int buffer_bytes = 4 << 20;
    setsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    if (use_address(connect, socket.descriptor(), invitation))
      socket.write(std::as_bytes(std::span(invitation.substr(name_bytes))));
  }

  Socket socket;
  std::mutex mutex;
};

LocalLinks::LocalLinks(OnMessage on_message, OnError on_error, const std::stop_token& stop)
    : on_message_(std::move(on_message)),
      on_error_(std::move(on_error)),
      stop_(stop),
      invitation_(random_letters(name_bytes + secret_bytes)),
      listener_(std::make_unique<Socket>(stop)) {
  if (!use_address(bind, listener_->descriptor(), invitation_) ||
      ::listen(listener_->descriptor(), SOMAXCONN) != 0)
    fail(Code::unavailable, "cannot listen on a local socket: ", std::strerror(errno));
  thread_ = std::jthread([this] { listen(); });
}

LocalLinks::~LocalLinks() = default;

bool LocalLinks::send(const std::string& invitation, std::uint32_t tag,
                      std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Peer>& peer = peers_[invitation];
  if (!peer) peer = std::make_unique<Peer>(invitation, stop_);
  lock.unlock();
  const Header header{tag, std::ssize(bytes)};
  const std::lock_guard writing(peer->mutex);
  return peer->socket.write(std::as_bytes(std::span(&header, 1))) && peer->socket.write(bytes);
}

void LocalLinks::listen() try {
  const auto shows_secret = [&](const Socket& caller) {
    std::string shown(secret_bytes, '\0');
    if (!caller.read(std::as_writable_bytes(std::span(shown)), MSG_DONTWAIT)) return false;
    // It takes as long however much is right.
    int difference = 0;
    for (std::size_t i = 0; i < secret_bytes; ++i)
      difference |= shown[i] ^ invitation_[name_bytes + i];
    return difference == 0;
  };
  const auto take_message = [&](const Socket& rank) {
    Header header{};
    if (!rank.read(std::as_writable_bytes(std::span(&header, 1)))) return false;
    Tensor message = uninitialized(u8, {header.bytes});
    if (!rank.read(message.bytes())) return false;
    on_message_(header.tag, std::move(message));
    return true;
  };
  std::list<Socket> ranks, strangers;
  std::vector<pollfd> watched;
  while (!stop_.stop_requested()) {
    watched = {{listener_->descriptor(), POLLIN}};
    for (const auto* sockets : {&ranks, &strangers}) {
      for (const Socket& socket : *sockets) watched.push_back({socket.descriptor(), POLLIN});
    }
    if (poll(watched.data(), watched.size(), -1) < 0 || stop_.stop_requested()) continue;
    auto event = watched.begin() + 1;
    for (auto rank = ranks.begin(); rank != ranks.end();)
      rank = event++->revents && !take_message(*rank) ? ranks.erase(rank) : std::next(rank);
    for (auto next = strangers.begin(); next != strangers.end();) {
      const auto stranger = next++;
      if (!event++->revents) continue;
      shows_secret(*stranger) ? ranks.splice(ranks.end(), strangers, stranger)
                              : void(strangers.erase(stranger));
    }
    if (!watched[0].revents) continue;
    if (strangers.size() == max_strangers) strangers.pop_front();
    strangers.emplace_back(stop_, accept4(listener_->descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
  }
} catch (...) {
  on_error_(current_error());
}

}  // namespace weft
