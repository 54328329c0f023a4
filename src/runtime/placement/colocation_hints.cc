#include "runtime/placement/colocation_hints.h"

#include <absl/container/flat_hash_map.h>

namespace weft {

std::vector<std::pair<const Node*, const Node*>> colocation_hints(const Function& function) {
  constexpr std::string_view prefix = "loc:@";
  absl::flat_hash_map<std::string_view, const Node*> by_name;
  for (const Node& node : function.nodes) by_name.emplace(node.name, &node);
  std::vector<std::pair<const Node*, const Node*>> pairs;
  for (const Node& node : function.nodes) {
    const Attr* hint = find_attr(node.attrs, "_class");
    if (!hint || kind_of(*hint) != AttrKind::strings) continue;
    for (const std::string_view location : attr_as<std::vector<std::string>>(*hint)) {
      if (!location.starts_with(prefix)) continue;
      const auto other = by_name.find(location.substr(prefix.size()));
      if (other != by_name.end()) pairs.emplace_back(&node, other->second);
    }
  }
  return pairs;
}

}  // namespace weft
