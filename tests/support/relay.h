#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace weft::test {

// Passes TCP connections on to a port on loopback, until it is told to stall. To either end, that
// looks like a frozen process or a cut cable.
class Relay {
 public:
  explicit Relay(const std::string& destination);
  ~Relay();

  const std::string& address() const { return address_; }
  void stall(bool is_stalled = true) { is_stalled_ = is_stalled; }
  // How many have passed, either way.
  std::int64_t bytes() const { return bytes_; }

 private:
  void serve(int port, const std::stop_token& stop);

  int listener_;
  std::string address_;
  std::atomic<bool> is_stalled_ = false;
  std::atomic<std::int64_t> bytes_ = 0;
  std::jthread thread_;
};

}  // namespace weft::test
