#include "zoo/errors.h"

namespace weft::zoo {

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 200;
  constexpr char digits[] = "0123456789abcdef";
  std::string result = "\"";
  unsigned char previous = 0;
  for (const unsigned char byte : text.substr(0, longest)) {
    const bool is_high_control = previous == 0xc2 && byte < 0xa0;
    if (is_high_control) result.pop_back();
    if (byte < 0x20 || byte == 0x7f || is_high_control) {
      result += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
    } else {
      result += static_cast<char>(byte);
    }
    previous = byte;
  }
  return result + (text.size() > longest ? "\"..." : "\"");
}

}  // namespace weft::zoo
