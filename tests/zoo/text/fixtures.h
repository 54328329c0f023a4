#pragma once

#include <catch2/catch.hpp>

#include "support/scratch_folder.h"
#include "support/small_tokenizers.h"
#include "weft/zoo/tokenizer.h"

namespace weft::test {

using Catch::Contains;
using zoo::Tokenizer, zoo::Tokens;

inline Tokenizer open(const std::string& json, const std::string& settings = "{}") {
  const ScratchFolder folder;
  folder.write("tokenizer.json", json);
  folder.write("tokenizer_config.json", settings);
  return Tokenizer(folder.path());
}

inline Tokenizer open(const GgufWriter& writer) {
  return Tokenizer(ScratchFolder().write("model.bin", writer.bytes()));
}

inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  REQUIRE_THAT(text, Contains(from));
  return text.replace(text.find(from), from.size(), to);
}

// With a space between each two.
inline std::string spelt(const Tokenizer& tokenizer, const Tokens& tokens) {
  std::string text;
  for (const zoo::Token token : tokens)
    text += (text.empty() ? "" : " ") + tokenizer.spelling(token);
  return text;
}

inline std::string cut(const Tokenizer& tokenizer, std::string_view text,
                       const zoo::EncodeOptions& options = {}) {
  return spelt(tokenizer, tokenizer.encode(text, options));
}

inline Tokens tokens_of(const Tokenizer& tokenizer, const std::string& spellings) {
  Tokens tokens;
  for (const std::string& spelling : split_at(' ', spellings))
    tokens.push_back(tokenizer.find(spelling).value());
  return tokens;
}

}  // namespace weft::test
