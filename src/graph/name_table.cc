#include <unordered_map>

#include "core/text.h"
#include "graph/builder.h"

namespace weft {

struct NameTable::State {
  struct Entry {
    Node* node = nullptr;
    // Suffixes up to this one are known to be taken.
    int last_suffix = 0;
  };
  std::unordered_map<std::string, Entry> entries;
};

NameTable::NameTable() : state_(std::make_unique<State>()) {}
NameTable::~NameTable() = default;

std::string NameTable::claim(const std::string& wanted) {
  const auto [position, is_new] = state_->entries.try_emplace(wanted);
  if (is_new) return wanted;
  int& suffix = position->second.last_suffix;
  while (true) {
    std::string name = cat(wanted, '_', ++suffix);
    if (state_->entries.try_emplace(name).second) return name;
  }
}

void NameTable::bind(Node* node) { state_->entries[node->name].node = node; }

Node* NameTable::find(std::string_view name) const {
  const auto found = state_->entries.find(std::string(name));
  return found == state_->entries.end() ? nullptr : found->second.node;
}

}  // namespace weft
