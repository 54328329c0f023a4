#include <algorithm>

#include "zoo/errors.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {

Fallback::Fallback(const Vocabulary& vocabulary, Token unknown, bool has_bytes)
    : unknown_(unknown) {
  constexpr char digits[] = "0123456789ABCDEF";
  for (int byte = 0; has_bytes && byte < 256; ++byte) {
    const char name[] = {'<', '0', 'x', digits[byte >> 4], digits[byte & 15], '>', '\0'};
    byte_tokens_.push_back(vocabulary.find(name));
  }
}

bool Fallback::append_bytes(std::string_view text, Tokens& tokens) const {
  const auto token_of = [&](unsigned char byte) { return byte_tokens_[byte]; };
  if (byte_tokens_.empty() || std::ranges::count(text, no_token, token_of) > 0) return false;
  for (const char byte : text) tokens.push_back(token_of(byte));
  return true;
}

Token Fallback::unknown(std::string_view text) const {
  if (unknown_ == no_token)
    fail(Code::invalid_argument, "the tokenizer has no token for ", quote(text),
         ", and none for unknown text");
  return unknown_;
}

}  // namespace weft::zoo::text
