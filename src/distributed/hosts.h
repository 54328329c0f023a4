#pragma once

// What the names of hosts mean on this machine.

#include <string>

namespace weft {

// The "host" of "host:port", without an IPv6 address's brackets.
std::string host_of(const std::string& address);

// Whether it means loopback on every machine.
bool is_loopback(const std::string& host);
// Whether it does so only here, as a machine's own name does in Debian's /etc/hosts.
bool is_misled_to_loopback(const std::string& host);

// The numeric address by which this machine would reach `host`, or nothing. No packet is sent.
std::string own_address_towards(const std::string& host);

}  // namespace weft
