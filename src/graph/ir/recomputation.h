#pragma once

// The hints by which a step computes values again for its backward pass, rather than keep them.

#include "graph/ir/node.h"

namespace weft {

// Marks the nodes that differentiation added, with a value that differs from pass to pass.
inline constexpr const char* backward_hint = "_backward";
// A string that the nodes of one block share. Only what leaves the block is kept.
inline constexpr const char* recomputed_block_hint = "_recomputed_block";
// Marks a second copy of a node, which must not be merged with the first or moved up to it.
inline constexpr const char* repeat_hint = "_repeat";

inline bool is_backward(const Node& node) { return find_attr(node.attrs, backward_hint); }
inline bool is_repeat(const Node& node) { return find_attr(node.attrs, repeat_hint); }

// Empty for a node that is in none.
inline std::string_view recomputed_block_of(const Node& node) {
  const Attr* hint = find_attr(node.attrs, recomputed_block_hint);
  if (!hint || kind_of(*hint) != AttrKind::string) return {};
  return attr_as<std::string>(*hint);
}

}  // namespace weft
