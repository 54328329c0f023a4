#pragma once

#include <cstring>
#include <utility>

#include "zoo/text/vocabulary.h"

namespace weft::zoo::text {

// Finds the keys that a text starts with.
class Trie {
 public:
  using Entry = std::pair<std::string_view, Token>;

  // It keeps none of the views, and never finds an empty key. Of equal keys, the largest token
  // wins.
  explicit Trie(std::vector<Entry> entries = {});

  bool is_empty() const { return labels_.size() == 1; }

  // Calls `visit(size, token)` for each, the shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    std::uint32_t node = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::uint32_t first = nodes_[node].first_child;
      const auto* label = static_cast<const char*>(
          std::memchr(labels_.data() + first, text[at], nodes_[node + 1].first_child - first));
      if (!label) return;
      node = std::uint32_t(label - labels_.data());
      if (nodes_[node].token != no_token) visit(at + 1, nodes_[node].token);
    }
  }

  struct Match {
    std::size_t size = 0;
    Token token = no_token;
  };

  Match longest_prefix(std::string_view text) const {
    Match longest;
    for_each_prefix(text, [&](std::size_t size, Token token) { longest = {size, token}; });
    return longest;
  }

 private:
  struct Node {
    std::uint32_t first_child;
    Token token;
  };

  // Level by level, so a node's children end where the next node's begin. One more ends them all.
  std::vector<Node> nodes_;
  // The byte that leads to each.
  std::string labels_;
};

// Of the tokens that are not reserved and start with `prefix`, which their keys leave out.
Trie trie_of(const Vocabulary& vocabulary, std::string_view prefix = {});

}  // namespace weft::zoo::text
