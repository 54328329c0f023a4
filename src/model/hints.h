#pragma once

// What the loader notes on a model's nodes.

#include <filesystem>
#include <string>

#include "graph/ir/hints.h"
#include "graph/ir/node.h"

namespace weft {

// On the Const that holds an asset's path, the asset's name within the folder "assets".
inline constexpr char asset_hint[] = "_asset";
// A variable's handle may have that too, and then has the path here.
inline constexpr char asset_path_hint[] = "_asset_path";
// On a variable's handle, the key from which the model's own saver restores it.
inline constexpr char checkpoint_key_hint[] = "_checkpoint_key";

// The key under which TensorFlow 2 describes a checkpoint's other keys.
inline constexpr char object_graph_key[] = "_CHECKPOINTABLE_OBJECT_GRAPH";

// The key under which `Checkpoints` keeps how often each random op has run.
inline constexpr char run_counts_key[] = "_WEFT_RUN_COUNTS";

// Null if the node has no such text.
inline const std::string* hint_of(const Node& node, std::string_view name) {
  const Attr* hint = find_attr(node.attrs, name);
  return hint && kind_of(*hint) == AttrKind::string ? &attr_as<std::string>(*hint) : nullptr;
}

// Whether a file of that name would lie within the folder "assets".
inline bool is_asset_name(const std::filesystem::path& name) {
  return !name.empty() && name.is_relative() && *name.lexically_normal().begin() != "..";
}

inline void erase_attr(Node& node, std::string_view name) {
  std::erase_if(node.attrs, [&](const auto& attr) { return attr.first == name; });
}

}  // namespace weft
