#include "runtime/placement/colocation_hints.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "graph/op/registry.h"

namespace weft {
namespace {

using NodePairs = std::vector<std::pair<const Node*, const Node*>>;

// Whether it gives some parts of its first input, or their places, and may give less than that is.
bool picks_parts(const Node& node) {
  const bool is_bag =
      node.op_name.starts_with("SparseSegment") && node.op_name.find("Grad") == std::string::npos;
  const bool gathers = node.is("GatherV2") || node.is("Gather") || node.is("GatherNd");
  if (node.defect || !(gathers || is_bag || node.is("Where"))) return false;
  const Shape &whole = node.inputs[0].type().shape, &parts = node.outputs[0].shape;
  return !whole.is_static() || !parts.is_static() || parts.count() < whole.count();
}

// Pairs the gathers from a variable with its read, unless the whole value is needed anyway.
NodePairs gathers_with_tables(const Function& function) {
  // For a node that gives all of a variable, the read.
  std::vector<const Node*> reads(function.nodes.size());
  std::vector<bool> is_used_whole(function.nodes.size()), is_gathered(function.nodes.size());
  NodePairs pairs;
  for (const Node& node : function.nodes) {
    if (node.is("ReadVariableOp")) reads[node.id] = &node;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Node* const read = reads[node.inputs[i].node->id];
      if (!read || (node.op && node.op->def.reads_only_shapes)) continue;
      if (node.is("Identity") || node.is("Cast")) {
        reads[node.id] = read;
      } else if (i == 0 && picks_parts(node)) {
        is_gathered[read->id] = true;
      } else {
        is_used_whole[read->id] = true;
      }
      pairs.emplace_back(&node, read);
    }
  }
  std::erase_if(pairs, [&](const auto& pair) {
    return is_used_whole[pair.second->id] || !is_gathered[pair.second->id];
  });
  return pairs;
}

}  // namespace

std::vector<std::pair<const Node*, const Node*>> colocation_hints(const Function& function) {
  constexpr std::string_view prefix = "loc:@";
  absl::flat_hash_map<std::string_view, const Node*> by_name;
  for (const Node& node : function.nodes) by_name.emplace(node.name, &node);
  NodePairs pairs = gathers_with_tables(function);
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
