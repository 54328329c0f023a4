#include "formats/checksum.h"

#include <isa-l/crc.h>

#include <bit>

namespace weft {

void Checksum::add(std::string_view bytes) {
  // ISA-L counts in an int, and only reads its argument.
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, 1 << 30);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(block.data()));
    state_ = crc32_iscsi(data, static_cast<int>(block.size()), state_);
    bytes.remove_prefix(block.size());
  }
}

void Checksum::add_length(std::uint64_t length) {
  add({reinterpret_cast<const char*>(&length), length >> 32 ? 8u : 4u});
}

std::uint32_t Checksum::masked() const { return std::rotr(~state_, 15) + 0xa282ead8; }

}  // namespace weft
