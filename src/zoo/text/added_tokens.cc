#include "zoo/text/added_tokens.h"

#include "zoo/text/limits.h"

namespace weft::zoo::text {
namespace {

bool touches_word(std::string_view text, std::size_t begin, std::size_t end) {
  return (begin > 0 && is_word_character(previous_character(text, begin))) ||
         (end < text.size() && is_word_character(next_character(text, end)));
}

}  // namespace

AddedTokens::AddedTokens(const std::vector<AddedToken>& tokens,
                         const std::vector<Normalizer>& normalizers, Vocabulary& vocabulary)
    : end_(vocabulary.size()) {
  for (const AddedToken& token : tokens) {
    if (token.content.empty()) continue;
    Token id = find(token.content);
    if (id == no_token) id = vocabulary.find(token.content);
    if (id == no_token) id = end_++;
    ids_[token.content] = id;
    by_id_[id] = token;
    if (token.is_special && id < vocabulary.size()) vocabulary.reserve(id);
  }
  for (const bool is_normalized : {false, true}) {
    TextList keys;
    std::vector<Trie::Entry> entries;
    for (const auto& [id, token] : by_id_) {
      if (token.is_normalized != is_normalized) continue;
      keys.add(is_normalized ? normalized(normalizers, token.content) : token.content);
      entries.emplace_back("", id);
    }
    for (std::size_t i = 0; i < keys.size(); ++i) entries[i].first = keys[i];
    (is_normalized ? normalized_ : raw_) = Trie(std::move(entries));
  }
}

Token AddedTokens::find(std::string_view content) const {
  const auto found = ids_.find(std::string(content));
  return found == ids_.end() ? no_token : found->second;
}

const AddedToken* AddedTokens::at(Token token) const {
  const auto found = by_id_.find(token);
  return found == by_id_.end() ? nullptr : &found->second;
}

void AddedTokens::split(std::string_view text, Search search, Tokens& tokens,
                        absl::FunctionRef<void(std::string_view)> encode) const {
  const Trie& trie = search.is_normalized ? normalized_ : raw_;
  std::size_t done = 0;
  for (std::size_t end = 0; end < text.size() && !trie.is_empty();) {
    const std::size_t begin = end;
    const Trie::Match match = trie.longest_prefix(text.substr(begin));
    end += std::max<std::size_t>(match.size, 1);
    if (match.token == no_token) continue;
    const AddedToken& token = *at(match.token);
    if (token.is_special && !search.finds_special) continue;
    if (token.is_single_word && touches_word(text, begin, end)) continue;

    std::string_view before = text.substr(done, begin - done);
    if (token.strips_left) before = trim_end(before);
    if (!before.empty()) encode(before);
    tokens.push_back(match.token);
    if (token.strips_right) end = text.size() - trim_start(text.substr(end)).size();
    done = end;
  }
  if (done < text.size()) encode(text.substr(done));
}

}  // namespace weft::zoo::text
