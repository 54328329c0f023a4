#pragma once

// Serialized messages and file headers, written byte by byte.

#include <string>

namespace weft::testing {

// A number's bytes, little-endian.
template <class T>
std::string bytes_of(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// A protocol buffer's field that holds a string or a message, of fewer than 128 bytes.
inline std::string wire_field(int number, const std::string& content) {
  return std::string{char(number << 3 | 2), char(content.size())} + content;
}

}  // namespace weft::testing
