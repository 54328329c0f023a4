#pragma once

// Characters, their classes and their normal forms. Unless a function says otherwise, its text must
// be valid UTF-8.

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::zoo::text {

inline bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

// The character at `at`, which moves past it.
inline char32_t next_character(std::string_view text, std::size_t& at) {
  char32_t character = static_cast<unsigned char>(text[at++]);
  if (character < 0x80) return character;
  const int more = character < 0xe0 ? 1 : character < 0xf0 ? 2 : 3;
  character &= 0x3f >> more;
  for (int i = 0; i < more; ++i) character = character << 6 | (text[at++] & 0x3f);
  return character;
}

// The character that ends at `at`, which moves to its start.
char32_t previous_character(std::string_view text, std::size_t& at);

void append_beyond_ascii(std::string& text, char32_t character);
inline void append(std::string& text, char32_t character) {
  character < 0x80 ? text.push_back(char(character)) : append_beyond_ascii(text, character);
}

// Throws unless any bytes are UTF-8. The message begins with `subject`.
void require_utf8(std::string_view bytes, std::string_view subject);

// Takes the whole characters from any bytes, with U+FFFD for each run that can make none. The start
// of a character at their end stays in `bytes`, unless `is_end`.
std::string take_characters(std::string& bytes, bool is_end);

bool is_space(char32_t character);
bool is_number(char32_t character);
// All of ASCII's symbols count.
bool is_punctuation(char32_t character);
bool is_mark(char32_t character);
bool is_nonspacing_mark(char32_t character);
// Controls, format characters and those for private use.
bool is_control(char32_t character);
// As \w has it.
bool is_word_character(char32_t character);

using CharacterTest = bool (*)(char32_t);
std::string_view trim_start(std::string_view text, CharacterTest drops = is_space);
std::string_view trim_end(std::string_view text, CharacterTest drops = is_space);

// Each character on its own, so a final sigma is no different.
std::string lowercase(std::string_view text);

enum class NormalForm : std::uint8_t { nfc, nfd, nfkc, nfkd };
std::string normalize(std::string_view text, NormalForm form);

// The bytes of the extended grapheme cluster that the text, which is not empty, starts with.
std::size_t grapheme_size(std::string_view text);

}  // namespace weft::zoo::text
