#include "zoo/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <vector>

#include "zoo/errors.h"

namespace weft::zoo::text {
namespace {

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

bool is_among(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(utf8proc_int32_t(character));
  return category >= first && category <= last;
}

// The longest start of some bytes that a character may begin with, or else their first.
struct Sequence {
  std::size_t size;
  enum : std::uint8_t { whole, unfinished, invalid } state;
};

Sequence first_sequence(std::string_view bytes) {
  const unsigned char lead = bytes[0];
  if (lead < 0x80) return {1, Sequence::whole};
  if (lead < 0xc2 || lead > 0xf4) return {1, Sequence::invalid};
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // These rule out overlong forms, surrogates, and all beyond U+10FFFF.
  unsigned char least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  unsigned char most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (std::size_t i = 1; i < size; ++i, least = 0x80, most = 0xbf) {
    if (i == bytes.size()) return {i, Sequence::unfinished};
    const unsigned char byte = bytes[i];
    if (byte < least || byte > most) return {i, Sequence::invalid};
  }
  return {size, Sequence::whole};
}

using Characters = std::vector<utf8proc_int32_t>;

int combining_class(utf8proc_int32_t character) {
  return utf8proc_get_property(character)->combining_class;
}

// utf8proc_decompose would order a run of marks in quadratic time.
void decompose(std::string_view text, utf8proc_option_t options, Characters& characters) {
  characters.clear();
  for (std::size_t at = 0; at < text.size();) {
    utf8proc_int32_t parts[32];  // The longest decomposition has 18.
    const auto count = utf8proc_decompose_char(utf8proc_int32_t(next_character(text, at)), parts,
                                               std::size(parts), options, nullptr);
    characters.insert(characters.end(), parts, parts + count);
  }
  for (auto run = characters.begin(); run != characters.end();) {
    const auto end = std::ranges::find(run, characters.end(), 0, combining_class);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, combining_class);
    run = end == run ? end + 1 : end;
  }
}

}  // namespace

char32_t previous_character(std::string_view text, std::size_t& at) {
  while (is_continuation(text[--at])) {
  }
  std::size_t start = at;
  return next_character(text, start);
}

void append_beyond_ascii(std::string& text, char32_t character) {
  utf8proc_uint8_t bytes[4];
  const auto size = utf8proc_encode_char(utf8proc_int32_t(character), bytes);
  text.append(reinterpret_cast<const char*>(bytes), size);
}

void require_utf8(std::string_view bytes, std::string_view subject) {
  for (std::size_t at = 0; at < bytes.size();) {
    const Sequence next = first_sequence(bytes.substr(at));
    if (next.state != Sequence::whole)
      fail(Code::invalid_argument, subject, " is not UTF-8, at byte ", at, " (line ",
           std::ranges::count(bytes.substr(0, at), '\n') + 1, ")");
    at += next.size;
  }
}

std::string take_characters(std::string& bytes, bool is_end) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const Sequence next = first_sequence(rest);
    if (next.state == Sequence::unfinished && !is_end) break;
    text += next.state == Sequence::whole ? rest.substr(0, next.size) : "\ufffd";
    rest.remove_prefix(next.size);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

bool is_space(char32_t character) {
  if (character < 0x80) return character == ' ' || (character >= '\t' && character <= '\r');
  return character == 0x85 || is_among(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_number(char32_t character) {
  if (character < 0x80) return character >= '0' && character <= '9';
  return is_among(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_punctuation(char32_t character) {
  if (character >= 0x80) return is_among(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
  const bool is_letter = (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
  return character > ' ' && character < 0x7f && !is_letter && !is_number(character);
}

bool is_mark(char32_t character) {
  return character >= 0x80 && is_among(character, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool is_nonspacing_mark(char32_t character) {
  return character >= 0x80 && is_among(character, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN);
}

bool is_control(char32_t character) {
  if (character < 0x80) return character < ' ' || character == 0x7f;
  return is_among(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_word_character(char32_t character) {
  const bool is_joiner = character == 0x200c || character == 0x200d;
  return is_joiner || is_among(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         is_among(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC);
}

std::string_view trim_start(std::string_view text, CharacterTest drops) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size() && drops(next_character(text, at));) start = at;
  return text.substr(start);
}

std::string_view trim_end(std::string_view text, CharacterTest drops) {
  std::size_t end = text.size();
  for (std::size_t at = end; at > 0 && drops(previous_character(text, at));) end = at;
  return text.substr(0, end);
}

std::string lowercase(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) {
    const char32_t character = next_character(text, at);
    if (character < 0x80) {
      result += char(character >= 'A' && character <= 'Z' ? character | 0x20 : character);
    } else if (character == U'İ') {
      result += "i\u0307";  // The only one that becomes two.
    } else {
      append(result, utf8proc_tolower(utf8proc_int32_t(character)));
    }
  }
  return result;
}

std::string normalize(std::string_view text, NormalForm form) {
  const bool composes = form == NormalForm::nfc || form == NormalForm::nfkc;
  const bool is_compatible = form == NormalForm::nfkc || form == NormalForm::nfkd;
  const auto options =
      utf8proc_option_t(UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                        (is_compatible ? UTF8PROC_COMPAT : 0));
  std::string result;
  result.reserve(text.size());
  Characters characters;
  for (auto at = text.begin(); at != text.end();) {
    // ASCII stays as it is, but marks may join the last of a run.
    const auto beyond = std::find_if_not(at, text.end(), is_ascii);
    const auto first = beyond == at ? at : beyond - 1;
    result.append(at, first);
    at = std::find_if(beyond, text.end(), is_ascii);
    decompose({first, at}, options, characters);
    characters.resize(utf8proc_normalize_utf32(characters.data(), std::ssize(characters), options));
    for (const utf8proc_int32_t character : characters) append(result, character);
  }
  return result;
}

std::size_t grapheme_size(std::string_view text) {
  if (text.size() > 1 && is_ascii(text[0]) && is_ascii(text[1]))
    return text.starts_with("\r\n") ? 2 : 1;
  std::size_t size = 0;
  utf8proc_int32_t state = 0, previous = utf8proc_int32_t(next_character(text, size));
  for (std::size_t at = size; at < text.size(); size = at) {
    const auto character = utf8proc_int32_t(next_character(text, at));
    if (utf8proc_grapheme_break_stateful(previous, character, &state)) break;
    previous = character;
  }
  return size;
}

}  // namespace weft::zoo::text
