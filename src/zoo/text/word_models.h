#pragma once

// The ways to make tokens of a word. None makes a reserved token of several characters.

#include <functional>

#include "zoo/text/vocabulary.h"

namespace weft::zoo::text {

// Appends the word's tokens. It refers to its vocabulary, which must stay where it is.
using WordModel = std::function<void(std::string_view word, Tokens& tokens)>;

struct BpeOptions {
  // The left and the right part of each, the first to be made first.
  TextList merges;
  // In place of merges, as SentencePiece has it: two tokens merge into any that spells them, and
  // the highest score goes first.
  std::vector<double> scores;
  std::optional<std::string> unknown;
  // The spellings of all but a word's first token start with one, and its last ends with the other.
  std::string continuation, word_end;
  bool fuses_unknown = false;
  bool has_byte_fallback = false;
  // Whether a word that is a token stays whole, whatever the merges say.
  bool keeps_whole_words = false;
};

struct WordPieceOptions {
  std::string unknown, continuation;
  std::size_t max_word_characters = 0;
};

struct UnigramOptions {
  std::vector<double> scores;
  Token unknown = no_token;
  bool has_byte_fallback = false;
};

WordModel word_model(const Vocabulary& vocabulary, const BpeOptions& options);
WordModel word_model(const Vocabulary& vocabulary, const WordPieceOptions& options);
WordModel word_model(const Vocabulary& vocabulary, const UnigramOptions& options);

// Adds a merge that is written as "left right".
void add_merge(TextList& merges, std::string_view both);

// What stands for text that has no token: tokens such as "<0xE2>" for its bytes, or else one.
class Fallback {
 public:
  Fallback(const Vocabulary& vocabulary, Token unknown, bool has_bytes);

  // Appends nothing unless all the bytes have tokens.
  bool append_bytes(std::string_view text, Tokens& tokens) const;
  // Throws if there is none. The text is for the message.
  Token unknown(std::string_view text) const;

 private:
  Token unknown_;
  // Empty, or one for each byte.
  Tokens byte_tokens_;
};

}  // namespace weft::zoo::text
