// Unigram: of all the ways to cut a word into tokens, the one whose scores add up to most.

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "zoo/errors.h"
#include "zoo/text/trie.h"
#include "zoo/text/unicode.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {
namespace {

class Unigram {
 public:
  Unigram(const Vocabulary& vocabulary, const UnigramOptions& options)
      : trie_(trie_of(vocabulary)),
        fallback_(vocabulary, options.unknown, options.has_byte_fallback),
        scores_(options.scores),
        unknown_score_(std::ranges::min(scores_) - 10) {}

  void operator()(std::string_view word, Tokens& tokens) const {
    Steps best(word.size() + 1);
    for (std::size_t begin = 0, end = 0; begin < word.size(); begin = end) {
      next_character(word, end);
      const auto offer = [&](std::size_t size, Token token, double score) {
        Step& step = best[begin + size];
        score += best[begin].score;
        if (step.size == 0 || score > step.score) step = {score, std::uint32_t(size), token};
      };
      bool is_known = false;
      trie_.for_each_prefix(word.substr(begin), [&](std::size_t size, Token token) {
        offer(size, token, scores_[token]);
        is_known |= begin + size == end;
      });
      if (!is_known) offer(end - begin, no_token, unknown_score_);
    }
    append_path(word, best, tokens);
  }

 private:
  // The last token on the best way to a place in the word.
  struct Step {
    double score = 0;
    std::uint32_t size = 0;
    Token token = no_token;
  };
  using Steps = absl::InlinedVector<Step, 48>;

  void append_path(std::string_view word, const Steps& best, Tokens& tokens) const {
    const std::size_t first = tokens.size();
    for (std::size_t end = word.size(), begin; end > 0; end = begin) {
      begin = end - best[end].size;
      if (best[end].token != no_token) {
        tokens.push_back(best[end].token);
        continue;
      }
      while (begin > 0 && best[begin].token == no_token) begin -= best[begin].size;
      const std::string_view unknown = word.substr(begin, end - begin);
      if (fallback_.append_bytes(unknown, tokens)) {
        std::reverse(tokens.end() - std::ssize(unknown), tokens.end());
      } else {
        tokens.push_back(fallback_.unknown(unknown));
      }
    }
    std::ranges::reverse(std::span(tokens).subspan(first));
  }

  Trie trie_;
  Fallback fallback_;
  std::vector<double> scores_;
  double unknown_score_;
};

}  // namespace

WordModel word_model(const Vocabulary& vocabulary, const UnigramOptions& options) {
  require(std::ssize(options.scores) == vocabulary.size(), "each token must have a score");
  require(options.unknown < vocabulary.size(), "the unknown token, ", options.unknown,
          ", is not in the vocabulary");
  return Unigram(vocabulary, options);
}

}  // namespace weft::zoo::text
