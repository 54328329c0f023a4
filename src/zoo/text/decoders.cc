#include "zoo/text/decoders.h"

#include <charconv>
#include <utility>

#include "zoo/text/byte_alphabet.h"
#include "zoo/text/limits.h"

namespace weft::zoo::text {
namespace {

template <class Rewrite>
Decoder for_each_piece(Rewrite rewrite) {
  return [rewrite = std::move(rewrite)](Pieces& pieces, bool) mutable {
    for (std::string& piece : pieces) rewrite(piece);
  };
}

// A piece with other characters, as an added token may have, is taken as it is.
void append_bytes(std::string_view piece, std::string& bytes) {
  const std::size_t start = bytes.size();
  for (std::size_t at = 0; at < piece.size();) {
    const char32_t letter = next_character(piece, at);
    if (letter >= letters_end || byte_of_letter[letter] < 0) {
      bytes.replace(start, bytes.npos, piece);
      return;
    }
    bytes += char(byte_of_letter[letter]);
  }
}

std::optional<char> byte_named(std::string_view piece) {
  unsigned char byte = 0;
  if (piece.size() != 6 || !piece.starts_with("<0x") || piece[5] != '>') return std::nullopt;
  if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) return std::nullopt;
  return char(byte);
}

// Drops up to `count` of them, and gives how many it could not.
std::size_t drop_from_start(std::string& piece, std::string_view character, std::size_t count) {
  std::string_view rest = piece;
  for (; count > 0 && rest.starts_with(character); --count) rest.remove_prefix(character.size());
  piece.erase(0, piece.size() - rest.size());
  return count;
}

std::size_t total_size(const Pieces& pieces) {
  std::size_t total = 0;
  for (const std::string& piece : pieces) total += piece.size();
  return total;
}

}  // namespace

std::string Decoding::next(Pieces pieces, bool is_end) {
  bytes_taken_ += total_size(pieces) + pieces.size();
  for (Decoder& step : steps_) {
    step(pieces, is_end);
    check_growth(bytes_taken_, total_size(pieces));
  }
  std::string text;
  text.reserve(total_size(pieces));
  for (const std::string& piece : pieces) text += piece;
  return text;
}

namespace decoders {

Decoder byte_level() {
  return [bytes = std::string()](Pieces& pieces, bool is_end) mutable {
    for (const std::string& piece : pieces) append_bytes(piece, bytes);
    pieces = {take_characters(bytes, is_end)};
  };
}

Decoder byte_fallback() {
  return [bytes = std::string()](Pieces& pieces, bool is_end) mutable {
    Pieces result;
    const auto flush = [&](bool is_all) {
      if (std::string text = take_characters(bytes, is_all); !text.empty())
        result.push_back(std::move(text));
    };
    for (std::string& piece : pieces) {
      if (const std::optional<char> byte = byte_named(piece)) {
        bytes += *byte;
      } else {
        flush(true);
        result.push_back(std::move(piece));
      }
    }
    flush(is_end);
    pieces = std::move(result);
  };
}

Decoder replace(Pattern pattern, std::string with) {
  return for_each_piece([pattern = std::move(pattern), with = std::move(with)](std::string& piece) {
    piece = replace_all(piece, pattern, with);
  });
}

Decoder metaspace(std::string mark, bool drops_first) {
  return for_each_piece(
      [marks = literal(std::move(mark)), drops = drops_first](std::string& piece) mutable {
        piece = replace_all(piece, marks, std::exchange(drops, false) ? "" : " ");
      });
}

Decoder spaced(std::optional<std::string> continuation) {
  return for_each_piece(
      [continuation = std::move(continuation), is_first = true](std::string& piece) mutable {
        if (std::exchange(is_first, false)) return;
        continuation&& piece.starts_with(*continuation) ? piece.erase(0, continuation->size())
                                                        : piece.insert(0, 1, ' ');
      });
}

Decoder clean_up() {
  static constexpr std::pair<std::string_view, std::string_view> rules[] = {
      {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
      {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
      {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  return for_each_piece([](std::string& piece) {
    for (const auto& [from, to] : rules) {
      if (piece.find(from) != piece.npos) piece = replace_all(piece, literal(cat(from)), to);
    }
  });
}

Decoder word_ends(std::string suffix) {
  // A word's space goes with the next piece, so that the last has none.
  return for_each_piece(
      [suffixes = literal(suffix), suffix, owes_space = false](std::string& piece) mutable {
        const bool ends_word = piece.ends_with(suffix);
        if (ends_word) piece.resize(piece.size() - suffix.size());
        piece = replace_all(piece, suffixes, " ");
        if (std::exchange(owes_space, ends_word)) piece.insert(0, 1, ' ');
      });
}

Decoder fuse() {
  return [text = std::string()](Pieces& pieces, bool is_end) mutable {
    for (const std::string& piece : pieces) text += piece;
    pieces.clear();
    if (is_end) pieces.push_back(std::exchange(text, {}));
  };
}

Decoder strip(std::string character, std::size_t from_start, std::size_t from_end) {
  return for_each_piece([=, character = std::move(character)](std::string& piece) {
    drop_from_start(piece, character, from_start);
    for (std::size_t i = 0; i < from_end && piece.ends_with(character); ++i)
      piece.resize(piece.size() - character.size());
  });
}

Decoder strip_start(std::string character, std::size_t count) {
  return for_each_piece([character = std::move(character), count](std::string& piece) mutable {
    count = drop_from_start(piece, character, count);
    if (!piece.empty()) count = 0;
  });
}

}  // namespace decoders
}  // namespace weft::zoo::text
