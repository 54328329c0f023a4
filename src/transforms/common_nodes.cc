#include "transforms/common_nodes.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "graph/op/registry.h"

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

std::size_t hash_of(const Node* node) {
  std::size_t hash = absl::HashOf(node->op, node->inputs, node->control_inputs);
  for (const AttrSchema& attr : node->op->schema.attrs)
    hash = absl::HashOf(hash, hash_attr(node->attr(attr.name)));
  return hash;
}

bool are_same(const Node* a, const Node* b) {
  return a->op == b->op && a->inputs == b->inputs && a->control_inputs == b->control_inputs &&
         a->device == b->device &&
         std::ranges::all_of(a->op->schema.attrs, [&](const AttrSchema& attr) {
           return same_attr(a->attr(attr.name), b->attr(attr.name));
         });
}

}  // namespace

bool CommonNodes::Entry::operator==(const Entry& other) const {
  return hash == other.hash && are_same(node, other.node);
}

Node* CommonNodes::find_or_add(Node node, Function& function) {
  if (!is_mergeable(node)) return function.add(std::move(node));
  const std::size_t hash = hash_of(&node);
  const auto add = [&](const auto& construct) {
    construct(Entry{hash, function.add(std::move(node))});
  };
  return entries_.lazy_emplace(Entry{hash, &node}, add)->node;
}

}  // namespace weft
