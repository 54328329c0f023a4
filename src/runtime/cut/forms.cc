#include "runtime/cut/forms.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "core/tensors.h"
#include "graph/ir/hints.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

using Outline = std::vector<std::size_t>;

// Its ops and how they are joined, with the hashes of their attributes.
Outline outline_of(const Block& block) {
  absl::flat_hash_map<Output, std::size_t> numbers;
  const auto define = [&](Output value) { numbers.try_emplace(value, numbers.size()); };
  Outline outline{block.inputs.size(), block.constants.size(), block.nodes.size(),
                  block.outputs.size()};
  for (const Block::Port& input : block.inputs) define(input.value);
  for (const auto& [value, tensor] : block.constants) {
    define(value);
    outline.push_back(tensor.count() <= max_known_elements ? hash_attr(tensor) : 0);
  }
  for (const Node* node : block.nodes) {
    const auto is_resource = [](const Output& in) { return in.type().dtype == DType::resource; };
    // A random op has a stream of its own.
    const bool is_unique =
        node->op->def.purity != Purity::pure && std::ranges::none_of(node->inputs, is_resource);
    outline.push_back(is_unique ? std::size_t(node) : std::size_t(node->op));
    outline.push_back(node->inputs.size());
    outline.push_back(find_attr(node->attrs, exact_products_hint) != nullptr);
    for (const Output& input : node->inputs) outline.push_back(numbers.at(input));
    for (const AttrSchema& attr : node->op->schema.attrs)
      outline.push_back(hash_attr(node->attr(attr.name)));
    for (int i = 0; i < std::ssize(node->outputs); ++i) define(output_of(*node, i));
  }
  for (const Block::Port& output : block.outputs)
    outline.insert(outline.end(), {numbers.at(output.value), std::size_t(output.use)});
  for (const auto& [input, value] : block.updates)
    outline.insert(outline.end(), {std::size_t(input), numbers.at(value)});
  return outline;
}

// Of two with one outline.
bool are_alike(const Block& a, const Block& b) {
  const auto same_constant = [](const auto& x, const auto& y) {
    return identical(x.second, y.second);
  };
  const auto same_attrs = [](const Node* x, const Node* y) {
    return std::ranges::all_of(x->op->schema.attrs, [&](const AttrSchema& attr) {
      return same_attr(x->attr(attr.name), y->attr(attr.name));
    });
  };
  return std::ranges::equal(a.constants, b.constants, same_constant) &&
         std::ranges::equal(a.nodes, b.nodes, same_attrs);
}

}  // namespace

void find_forms(std::deque<Block>& blocks) {
  absl::flat_hash_map<Outline, const Block*> first;
  for (Block& block : blocks) {
    const Block* earlier = first.try_emplace(outline_of(block), &block).first->second;
    block.form = earlier != &block && are_alike(block, *earlier) ? earlier : &block;
  }
}

}  // namespace weft
