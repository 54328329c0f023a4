#include "zoo/text/pre_tokenizers.h"

#include <absl/container/inlined_vector.h>

#include "zoo/text/byte_alphabet.h"

namespace weft::zoo::text {
namespace {

bool are_joined(Delimiters delimiters, bool left_is_one, bool right_is_one) {
  switch (delimiters) {
    case Delimiters::merged_with_previous: return right_is_one && !left_is_one;
    case Delimiters::merged_with_next: return left_is_one && !right_is_one;
    case Delimiters::contiguous: return left_is_one == right_is_one;
    default: return false;
  }
}

}  // namespace

void for_each_word(std::span<const PreTokenizer> steps, const Word& text, WordSink sink) {
  if (steps.empty()) return sink(text);
  steps[0](text, [&](const Word& word) { for_each_word(steps.subspan(1), word, sink); });
}

namespace pre_tokenizers {

PreTokenizer split(Pattern pattern, Delimiters delimiters, bool inverts) {
  return [=, pattern = std::move(pattern)](const Word& word, WordSink sink) {
    // The piece that may yet grow.
    std::size_t begin = 0, end = 0;
    bool ends_in_delimiter = false;
    const auto cut = [&] {
      if (begin < end && !(ends_in_delimiter && delimiters == Delimiters::removed))
        sink({word.text.substr(begin, end - begin), word.is_first && begin == 0});
      begin = end;
    };
    const auto extend = [&](std::size_t to, bool is_match) {
      if (!are_joined(delimiters, ends_in_delimiter, is_match != inverts)) cut();
      end = to;
      ends_in_delimiter = is_match != inverts;
    };
    pattern(word.text, [&](std::size_t match_begin, std::size_t match_end) {
      if (end < match_begin) extend(match_begin, false);
      extend(match_end, true);
    });
    if (end < word.text.size()) extend(word.text.size(), false);
    cut();
  };
}

PreTokenizer mark_spaces(std::string mark, Prefix prefix) {
  return [mark = std::move(mark), prefix](const Word& word, WordSink sink) {
    const bool wants_mark = prefix == Prefix::always || (prefix == Prefix::first && word.is_first);
    std::string marked;
    if (wants_mark && !word.text.starts_with(' ') && !word.text.starts_with(mark)) marked = mark;
    for (const char byte : word.text) byte == ' ' ? marked += mark : marked += byte;
    sink({marked, word.is_first});
  };
}

void spell_bytes(const Word& word, WordSink sink) {
  absl::InlinedVector<char, 64> spelling(2 * word.text.size());
  char* to = spelling.data();
  for (const unsigned char byte : word.text) {
    const char16_t letter = letter_of_byte[byte];
    if (letter >= 0x80) *to++ = char(0xc0 | letter >> 6);
    *to++ = char(letter >= 0x80 ? 0x80 | (letter & 0x3f) : letter);
  }
  sink({{spelling.data(), to}, word.is_first});
}

}  // namespace pre_tokenizers
}  // namespace weft::zoo::text
