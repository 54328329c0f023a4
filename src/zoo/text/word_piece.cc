// WordPiece: the longest token that fits, again and again. A word that it cannot finish is unknown.

#include <algorithm>

#include "zoo/text/trie.h"
#include "zoo/text/unicode.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {

WordModel word_model(const Vocabulary& vocabulary, const WordPieceOptions& options) {
  return [starts = trie_of(vocabulary), continuations = trie_of(vocabulary, options.continuation),
          fallback = Fallback(vocabulary, vocabulary.find(options.unknown), false),
          limit = options.max_word_characters](std::string_view word, Tokens& tokens) {
    const std::size_t first = tokens.size();
    const bool is_too_long =
        word.size() > limit && word.size() - std::ranges::count_if(word, is_continuation) > limit;
    std::size_t at = 0;
    while (!is_too_long && at < word.size()) {
      const Trie::Match match = (at == 0 ? starts : continuations).longest_prefix(word.substr(at));
      if (match.token == no_token) break;
      tokens.push_back(match.token);
      at += match.size;
    }
    if (at == word.size()) return;
    tokens.resize(first);
    tokens.push_back(fallback.unknown(word));
  };
}

}  // namespace weft::zoo::text
