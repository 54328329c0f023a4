#include "transforms/common_nodes.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "graph/registry.h"

namespace weft {
namespace {

// Comparing weights would read them all, and they are hardly ever equal.
constexpr std::int64_t max_compared_elements = 1024;

bool is_mergeable(const Node& node) {
  if (node.defect || node.op->def.purity != Purity::pure || node.op->def.role != Role::compute)
    return false;
  const Tensor* value = node.is("Const") ? &node.attr<Tensor>("value") : nullptr;
  return !value || value->count() <= max_compared_elements;
}

}  // namespace

std::size_t CommonNodes::Hash::operator()(const Node* node) const {
  std::size_t hash = absl::HashOf(node->op, node->inputs, node->control_inputs);
  for (const AttrSchema& attr : node->op->schema.attrs)
    hash = absl::HashOf(hash, hash_attr(node->attr(attr.name)));
  return hash;
}

bool CommonNodes::Same::operator()(const Node* a, const Node* b) const {
  return a->op == b->op && a->inputs == b->inputs && a->control_inputs == b->control_inputs &&
         a->device == b->device &&
         std::ranges::all_of(a->op->schema.attrs, [&](const AttrSchema& attr) {
           return same_attr(a->attr(attr.name), b->attr(attr.name));
         });
}

Node* CommonNodes::find(const Node& node) const {
  if (!is_mergeable(node)) return nullptr;
  const auto found = nodes_.find(const_cast<Node*>(&node));
  return found == nodes_.end() ? nullptr : *found;
}

void CommonNodes::remember(Node* node) {
  if (is_mergeable(*node)) nodes_.insert(node);
}

}  // namespace weft
