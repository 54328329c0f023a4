#pragma once

#include <charconv>
#include <string_view>

namespace weft {

// Most numbers are written as C++ would write them, which is the fastest to read.
template <class T>
bool read_whole(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace weft
