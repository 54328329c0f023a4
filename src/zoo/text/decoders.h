#pragma once

// The steps that turn tokens' spellings into text, as the tokens come.

#include <optional>
#include <vector>

#include "zoo/text/pattern.h"

namespace weft::zoo::text {

using Pieces = std::vector<std::string>;
// Rewrites the next pieces, and may hold some back until `is_end`. It remembers what it has seen,
// so each text takes a copy of one that is unused.
using Decoder = std::function<void(Pieces& pieces, bool is_end)>;

// The decoding of one text.
class Decoding {
 public:
  explicit Decoding(std::vector<Decoder> steps) : steps_(std::move(steps)) {}
  std::string next(Pieces pieces, bool is_end);

 private:
  std::vector<Decoder> steps_;
  std::size_t bytes_taken_ = 0;
};

namespace decoders {

// Undoes the spelling of bytes as letters.
Decoder byte_level();
// Makes characters of tokens such as "<0xE2>".
Decoder byte_fallback();
Decoder replace(Pattern pattern, std::string with);
Decoder metaspace(std::string mark, bool drops_first);
// A space goes before each piece but the first, and those that have `continuation` in its place.
Decoder spaced(std::optional<std::string> continuation);
// Takes out the spaces before punctuation and English contractions.
Decoder clean_up();
// `suffix` ends each word.
Decoder word_ends(std::string suffix);
// Makes all the pieces one, so it gives nothing until the end.
Decoder fuse();
// Drop up to that many of `character` from the ends of each piece, or the start of them all.
Decoder strip(std::string character, std::size_t from_start, std::size_t from_end);
Decoder strip_start(std::string character, std::size_t count);

}  // namespace decoders
}  // namespace weft::zoo::text
