#pragma once

// GPT-2's spelling of each byte as a visible character, such as "Ġ" for a space.

#include <array>

namespace weft::zoo::text {

// A byte that is visible in Latin-1 is itself, and the others count up from U+0100.
inline constexpr std::array<char16_t, 256> letter_of_byte = [] {
  std::array<char16_t, 256> letters;
  char16_t next = 0x100;
  for (char16_t byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    letters[byte] = is_visible ? byte : next++;
  }
  return letters;
}();

// All the letters are below this.
inline constexpr char32_t letters_end = letter_of_byte[0xad] + 1;

// -1 for what is no letter.
inline constexpr std::array<short, letters_end> byte_of_letter = [] {
  std::array<short, letters_end> bytes;
  bytes.fill(-1);
  for (short byte = 0; byte < 256; ++byte) bytes[letter_of_byte[byte]] = byte;
  return bytes;
}();

}  // namespace weft::zoo::text
