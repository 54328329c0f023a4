#pragma once

// Text in encodings that an op's attributes name.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

// Reads UTF-8, UTF-16 and UTF-32 itself, and the others with the system's iconv. For one thread.
class CharacterReader {
 public:
  // Throws if there is no such encoding.
  explicit CharacterReader(std::string_view encoding);

  // Begins a new text, and removes its byte order mark if the encoding leaves the order open.
  void start(std::string_view& text);
  // Removes a character from the front of `text`, which must not be empty. If it is malformed,
  // there is no result.
  std::optional<char32_t> take(std::string_view& text);

 private:
  std::optional<char32_t> take_unit(std::string_view& text) const;
  std::optional<char32_t> take_converted(std::string_view& text);

  // Of the code units of UTF, in bytes.
  std::size_t width_ = 1;
  bool has_fixed_order_ = true;
  bool is_little_endian_ = false;
  std::shared_ptr<void> converter_;
};

constexpr bool is_character(std::int64_t code) {
  return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

// `encoding` is "UTF-8", "UTF-16-BE" or "UTF-32-BE".
std::string encode_text(std::u32string_view characters, std::string_view encoding);

}  // namespace weft
