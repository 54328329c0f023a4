#include "distributed/hosts.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <memory>

namespace weft {
namespace {

auto resolve(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), "9", &hints, &found) != 0) found = nullptr;
  return std::unique_ptr<addrinfo, void (*)(addrinfo*)>(found, freeaddrinfo);
}

bool is_loopback(const addrinfo& entry) {
  if (entry.ai_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(entry.ai_addr)->sin6_addr);
  return ntohl(reinterpret_cast<const sockaddr_in*>(entry.ai_addr)->sin_addr.s_addr) >> 24 ==
         IN_LOOPBACKNET;
}

}  // namespace

std::string host_of(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

bool is_loopback(const std::string& host) {
  if (host == "localhost" || host.ends_with(".localhost") || host == "localhost.localdomain" ||
      host == "ip6-localhost" || host == "ip6-loopback")
    return true;
  const auto numeric = resolve(host, AI_NUMERICHOST);
  return numeric && is_loopback(*numeric);
}

bool is_misled_to_loopback(const std::string& host) {
  if (is_loopback(host)) return false;
  const auto found = resolve(host, 0);
  return found && is_loopback(*found);
}

std::string own_address_towards(const std::string& host) {
  const auto peer = resolve(host, 0);
  if (!peer) return {};
  const int probe = socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return {};
  sockaddr_storage storage{};
  auto* const own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  char text[NI_MAXHOST] = "";
  if (connect(probe, peer->ai_addr, peer->ai_addrlen) == 0 && getsockname(probe, own, &length) == 0)
    getnameinfo(own, length, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  close(probe);
  return text;
}

}  // namespace weft
