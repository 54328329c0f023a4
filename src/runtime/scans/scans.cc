#include "runtime/scans/scans.h"

#include <algorithm>

#include "graph/op/registry.h"
#include "runtime/lower/unrolling.h"
#include "runtime/scans/recognizer.h"

namespace weft {
namespace {

bool add_stack_node(const Node& node, const Users& users, const KnownLists& lists,
                    std::vector<ScanLoop>& scans) {
  const ListContent* const list = lists.find(node.inputs[0]);
  if (!list || list->kind != ListContent::Kind::rows || list->dtype != node.outputs[0].dtype ||
      list->source.type().dtype != DType::variant)
    return false;
  ScanLoop& scan = *std::ranges::find(scans, list->source.node, &ScanLoop::loop);
  if (node.is("TensorListConcat")) {
    scan.concat_nodes.emplace_back(&node, list->source);
    return !users.contains(output_of(node, 1)) && !node.attr<Shape>("element_shape").has_rank();
  }
  scan.stack_nodes.emplace_back(&node, list->source);
  if (const auto rows = node.attr<int64_t>("num_elements"); rows >= 0)
    scan.declared_sizes.push_back({list->source, rows});
  // Any other may come after the loop, and only says how unset elements are shaped.
  if (is_plain_constant(*node.inputs[1].node)) scan.fits.push_back({list->source, node.inputs[1]});
  return true;
}

}  // namespace

std::optional<std::vector<ScanLoop>> find_scans(std::span<const Node* const> nodes,
                                                std::span<const Output> results) {
  Users users;
  for (const Node* node : nodes) {
    for (const Output& input : node->inputs) users[input].push_back(node);
  }
  for (const Output& result : results) {
    if (result.type().dtype == DType::variant) return std::nullopt;
    users[result].push_back(nullptr);
  }
  KnownLists lists(*nodes[0]->owner);
  std::vector<ScanLoop> scans;
  for (const Node* node : nodes) {
    if (!is_symbolic(*node) || is_identity(*node)) continue;
    if (node->op->def.role == Role::loop) {
      std::optional<ScanLoop> scan = as_scan(*node, users, lists);
      if (!scan) return std::nullopt;
      scans.push_back(std::move(*scan));
    } else if (node->is("TensorListStack") || node->is("TensorListConcat")
                   ? !add_stack_node(*node, users, lists, scans)
                   : !lists.add(*node)) {
      return std::nullopt;
    }
  }
  return scans;
}

}  // namespace weft
