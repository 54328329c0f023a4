
#include <absl/container/flat_hash_map.h>

#include "core/text.h"
#include "graph/build/builder.h"

namespace weft {

struct NameTable::State {
  struct Entry {
    Node* node = nullptr;
    // Suffixes up to this one are known to be taken.
    int last_suffix = 0;
  };
  absl::flat_hash_map<std::string, Entry> entries;
};

NameTable::NameTable() : state_(std::make_unique<State>()) {}
NameTable::~NameTable() = default;

std::string NameTable::claim(const std::string& wanted) {
  const auto [position, is_new] = state_->entries.try_emplace(wanted);
  if (is_new) return wanted;
  std::string name;
  do {
    name = cat(wanted, '_', ++position->second.last_suffix);
  } while (state_->entries.contains(name));
  state_->entries.try_emplace(name);
  return name;
}

void NameTable::bind(Node* node) { state_->entries[node->name].node = node; }

Node* NameTable::find(std::string_view name) const {
  const auto found = state_->entries.find(std::string(name));
  return found == state_->entries.end() ? nullptr : found->second.node;
}

}  // namespace weft
