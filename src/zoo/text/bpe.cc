// Byte-pair encoding: neighbouring tokens merge, the best pair first, until no pair can.

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "zoo/errors.h"
#include "zoo/text/byte_alphabet.h"
#include "zoo/text/unicode.h"
#include "zoo/text/word_models.h"

namespace weft::zoo::text {
namespace {

using std::uint32_t, std::uint64_t;

constexpr uint32_t none = UINT32_MAX;

struct Merge {
  uint32_t rank = none;
  Token result = no_token;
};

uint64_t pair_of(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

class Bpe {
 public:
  Bpe(const Vocabulary& vocabulary, const BpeOptions& options)
      : vocabulary_(vocabulary),
        fallback_(vocabulary, options.unknown ? vocabulary.find(*options.unknown) : no_token,
                  options.has_byte_fallback),
        continuation_(options.continuation),
        word_end_(options.word_end),
        drops_unknown_(!options.unknown),
        fuses_unknown_(options.fuses_unknown),
        keeps_whole_words_(options.keeps_whole_words) {
    edges_.resize(vocabulary.size());
    for (Token token = 0; token < vocabulary.size(); ++token) {
      if (const std::string_view text = vocabulary.spelling(token).value_or(""); !text.empty())
        edges_[token] = {std::uint8_t(text.front()), std::uint8_t(text.back())};
    }
    add_listed_merges(options.merges);
    add_scored_merges(options.scores);
    for (char32_t letter = 0; letter < letters_end; ++letter) {
      std::string spelling;
      append(spelling, letter);
      letter_tokens_.push_back(vocabulary.find(spelling));
    }
  }

  void operator()(std::string_view word, Tokens& tokens) const {
    if (const Token whole = keeps_whole_words_ ? vocabulary_.find_ordinary(word) : no_token;
        whole != no_token)
      return tokens.push_back(whole);
    require(word.size() < none / 2, "a word has over 2 GiB");
    const std::size_t first = tokens.size();
    append_characters(word, tokens);
    // Llama 2's word is a whole text. Runs that no merge can span keep the heap small.
    auto kept = tokens.begin() + std::ptrdiff_t(first);
    for (auto begin = kept, end = kept; begin != tokens.end(); begin = end) {
      while (++end != tokens.end() && seams_[seam_of(end[-1], *end)]) {
      }
      const std::size_t size = end - begin > 1 ? merge({begin, end}) : 1;
      for (std::size_t i = 0; i < size; ++i) *kept++ = begin[std::ptrdiff_t(i)];
    }
    tokens.erase(kept, tokens.end());
  }

 private:
  std::size_t seam_of(Token left, Token right) const {
    return edges_[left].last << 8 | edges_[right].first;
  }

  void add(Token left, Token right, const Merge& merge) {
    merges_[pair_of(left, right)] = merge;
    seams_.set(seam_of(left, right));
  }

  void add_listed_merges(const TextList& parts) {
    merges_.reserve(parts.size() / 2);
    std::string both;
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
      const std::string_view left = parts[i], right = parts[i + 1];
      both.assign(left).append(right.substr(std::min(continuation_.size(), right.size())));
      const Token first = vocabulary_.find(left), second = vocabulary_.find(right),
                  result = vocabulary_.find(both);
      if (std::min({first, second, result}) == no_token)
        fail(Code::invalid_argument, "the merge of ", quote(left), " and ", quote(right),
             " needs a token that the vocabulary lacks");
      if (!vocabulary_.is_reserved(result)) add(first, second, {uint32_t(i / 2), result});
    }
  }

  void add_scored_merges(const std::vector<double>& scores) {
    require(std::ranges::none_of(scores, [](double score) { return std::isnan(score); }),
            "a token's score is NaN");
    std::vector<double> best_first = scores;
    std::ranges::sort(best_first, std::greater());
    for (Token token = 0; token < std::ssize(scores); ++token) {
      if (vocabulary_.is_reserved(token)) continue;
      const std::string_view spelling = *vocabulary_.spelling(token);
      const auto rank =
          std::ranges::lower_bound(best_first, scores[token], std::greater()) - best_first.begin();
      for (std::size_t cut = 1; cut < spelling.size(); ++cut) {
        if (is_continuation(spelling[cut])) continue;
        const Token left = vocabulary_.find(spelling.substr(0, cut));
        const Token right = left == no_token ? no_token : vocabulary_.find(spelling.substr(cut));
        if (right != no_token) add(left, right, {uint32_t(rank), token});
      }
    }
  }

  void append_characters(std::string_view word, Tokens& tokens) const {
    std::string marked;
    bool follows_unknown = false;
    for (std::size_t begin = 0, end = 0; begin < word.size(); begin = end) {
      const char32_t character = next_character(word, end);
      std::string_view spelling = word.substr(begin, end - begin);
      const bool continues = !continuation_.empty() && begin > 0,
                 ends = !word_end_.empty() && end == word.size();
      if (continues || ends) {
        marked.assign(continues ? continuation_ : "")
            .append(spelling)
            .append(ends ? word_end_ : "");
        spelling = marked;
      }
      const Token token = character < letters_end && !continues && !ends
                              ? letter_tokens_[character]
                              : vocabulary_.find(spelling);
      const bool is_unknown = token == no_token && !fallback_.append_bytes(spelling, tokens);
      if (token != no_token) tokens.push_back(token);
      if (is_unknown && !drops_unknown_ && !(follows_unknown && fuses_unknown_))
        tokens.push_back(fallback_.unknown(spelling));
      follows_unknown = is_unknown;
    }
  }

  // Leaves the result at the start of `tokens`, and gives its size.
  std::size_t merge(std::span<Token> tokens) const {
    struct Link {
      uint32_t previous, next;
      // With the next.
      Merge merge;
    };
    const auto count = uint32_t(tokens.size());
    absl::InlinedVector<Link, 32> links(count);
    // A heap of ranks and positions. Some are out of date, and differ from their link's rank.
    absl::InlinedVector<uint64_t, 64> candidates;
    const auto consider = [&](uint32_t at) {
      Link& link = links[at];
      link.merge = {};
      if (link.next == count) return;
      const auto found = merges_.find(pair_of(tokens[at], tokens[link.next]));
      if (found == merges_.end()) return;
      link.merge = found->second;
      candidates.push_back(pair_of(link.merge.rank, at));
      std::ranges::push_heap(candidates, std::greater());
    };
    for (uint32_t at = 0; at < count; ++at) {
      links[at] = {at == 0 ? none : at - 1, at + 1};
      consider(at);
    }
    while (!candidates.empty()) {
      std::ranges::pop_heap(candidates, std::greater());
      const auto rank = uint32_t(candidates.back() >> 32), at = uint32_t(candidates.back());
      candidates.pop_back();
      Link& link = links[at];
      if (link.merge.rank != rank) continue;
      tokens[at] = link.merge.result;
      links[link.next].merge = {};
      link.next = links[link.next].next;
      if (link.next != count) links[link.next].previous = at;
      consider(at);
      if (link.previous != none) consider(link.previous);
    }
    std::size_t size = 0;
    for (uint32_t at = 0; at != count; at = links[at].next) tokens[size++] = tokens[at];
    return size;
  }

  const Vocabulary& vocabulary_;
  Fallback fallback_;
  std::string continuation_, word_end_;
  bool drops_unknown_, fuses_unknown_, keeps_whole_words_;
  // Saves hashing the characters that byte-level words are made of.
  Tokens letter_tokens_;
  absl::flat_hash_map<uint64_t, Merge> merges_;
  // The bytes at the ends of each token's spelling, and which of them meet in some merge.
  struct Edges {
    std::uint8_t first, last;
  };
  std::vector<Edges> edges_;
  std::bitset<1 << 16> seams_;
};

}  // namespace

WordModel word_model(const Vocabulary& vocabulary, const BpeOptions& options) {
  return Bpe(vocabulary, options);
}

void add_merge(TextList& merges, std::string_view both) {
  const std::size_t space = both.find(' ', 1);
  if (space == both.npos)
    fail(Code::invalid_argument, "the merge ", quote(both), " is not two tokens and a space");
  merges.add(both.substr(0, space));
  merges.add(both.substr(space + 1));
}

}  // namespace weft::zoo::text
