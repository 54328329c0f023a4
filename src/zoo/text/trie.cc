#include "zoo/text/trie.h"

#include <algorithm>
#include <deque>

namespace weft::zoo::text {

Trie::Trie(std::vector<Entry> entries) : labels_(1, '\0') {
  std::ranges::sort(entries);
  // The entries below a node, which share their first `depth` bytes.
  struct Range {
    std::size_t begin, end, depth;
  };
  for (std::deque<Range> waiting = {{0, entries.size(), 0}}; !waiting.empty();
       waiting.pop_front()) {
    auto [at, end, depth] = waiting.front();
    Node& node = nodes_.emplace_back(Node{std::uint32_t(labels_.size()), no_token});
    for (; at < end && entries[at].first.size() == depth; ++at) node.token = entries[at].second;
    while (at < end) {
      const std::size_t begin = at;
      labels_ += entries[begin].first[depth];
      while (at < end && entries[at].first[depth] == labels_.back()) ++at;
      waiting.push_back({begin, at, depth + 1});
    }
  }
  nodes_.push_back({std::uint32_t(labels_.size()), no_token});
}

Trie trie_of(const Vocabulary& vocabulary, std::string_view prefix) {
  std::vector<Trie::Entry> entries;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    const std::optional<std::string_view> spelling = vocabulary.spelling(token);
    if (spelling && spelling->starts_with(prefix) && !vocabulary.is_reserved(token))
      entries.emplace_back(spelling->substr(prefix.size()), token);
  }
  return Trie(std::move(entries));
}

}  // namespace weft::zoo::text
