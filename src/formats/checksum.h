#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

// CRC-32C, in the masked form in which it is stored.
class Checksum {
 public:
  void add(std::string_view bytes);
  // A string's length enters as four bytes if it fits them, however it is stored.
  void add_length(std::uint64_t length);
  std::uint32_t masked() const;

 private:
  std::uint32_t state_ = ~0u;
};

}  // namespace weft
