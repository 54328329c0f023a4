#pragma once

// The steps that cut a text into words, which no token spans.

#include <span>

#include "zoo/text/pattern.h"

namespace weft::zoo::text {

struct Word {
  // Never empty.
  std::string_view text;
  // Whether it begins the whole text.
  bool is_first = false;
};

using WordSink = absl::FunctionRef<void(const Word& word)>;
using PreTokenizer = std::function<void(const Word& word, WordSink sink)>;

// Each step takes the words that the one before gives.
void for_each_word(std::span<const PreTokenizer> steps, const Word& text, WordSink sink);

// What becomes of the matches at which a word is cut.
enum class Delimiters : std::uint8_t {
  removed,
  isolated,
  merged_with_previous,
  merged_with_next,
  contiguous
};

// Which words get a mark in front, if they have none.
enum class Prefix : std::uint8_t { never, first, always };

namespace pre_tokenizers {

inline constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// With `inverts`, the delimiters are what lies between the matches.
PreTokenizer split(Pattern pattern, Delimiters delimiters = Delimiters::isolated,
                   bool inverts = false);
// Puts `mark` in place of each space.
PreTokenizer mark_spaces(std::string mark, Prefix prefix);
void spell_bytes(const Word& word, WordSink sink);

}  // namespace pre_tokenizers
}  // namespace weft::zoo::text
