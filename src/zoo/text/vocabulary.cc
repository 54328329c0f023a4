#include "zoo/text/vocabulary.h"

#include "zoo/text/limits.h"

namespace weft::zoo::text {

void TextList::add(std::string_view text) {
  if (text.size() > max_token_bytes)
    fail(Code::invalid_argument, "the token ", quote(text), " has over ", max_token_bytes,
         " bytes");
  // A merge is two strings.
  require(size() < 2 * max_vocabulary, "there are over ", max_vocabulary, " tokens or merges");
  require(bytes_.size() < max_file_bytes, "the tokens have over ", max_file_bytes, " bytes in all");
  bytes_.insert(bytes_.end(), text.begin(), text.end());
  ends_.push_back(std::uint32_t(bytes_.size()));
}

Vocabulary::Vocabulary(TextList spellings, const std::vector<Token>& ids)
    : spellings_(std::move(spellings)) {
  const std::size_t count = spellings_.size();
  require(count > 0, "the vocabulary is empty");
  require(count <= max_vocabulary, "there are over ", max_vocabulary, " tokens");
  index_of_.assign(ids.empty() ? count : std::ranges::max(ids) + 1, -1);
  is_reserved_.resize(index_of_.size());
  ids_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Token token = ids.empty() ? Token(i) : ids[i];
    index_of_[token] = std::int32_t(i);
    ids_[spellings_[i]] = token;
  }
}

std::optional<std::string_view> Vocabulary::spelling(Token token) const {
  if (token < 0 || token >= size() || index_of_[token] < 0) return std::nullopt;
  return spellings_[index_of_[token]];
}

}  // namespace weft::zoo::text
