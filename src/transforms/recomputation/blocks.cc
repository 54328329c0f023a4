#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "graph/ir/recomputation.h"
#include "transforms/recomputation/recomputation.h"
#include "transforms/recomputation/repeats.h"

namespace weft {
namespace {

// By node, the bytes of the values up to it that the rest of the forward pass reads.
std::vector<double> crossing_bytes(const Function& function, std::span<const double> bytes) {
  const Readers readers(function);
  std::vector<double> changes(function.nodes.size());
  for (const Node& node : function.nodes) {
    if (!readers.may_repeat(node)) continue;
    int last = node.id;
    for (const Node* reader : readers.of(node)) {
      if (reader && readers.is_forward(reader)) last = std::max(last, reader->id);
    }
    changes[node.id] += bytes[node.id];
    changes[last] -= bytes[node.id];
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

}  // namespace

std::shared_ptr<Function> recompute_blocks(std::shared_ptr<Function> function) {
  const Readers readers(*function);
  std::vector<bool> is_dropped(function->nodes.size());
  for (const Node& node : function->nodes) {
    if (!readers.may_repeat(node)) continue;
    const std::string_view block = recomputed_block_of(node);
    const auto is_outside = [&](const Node* reader) {
      return readers.is_forward(reader) && (!reader || recomputed_block_of(*reader) != block);
    };
    is_dropped[node.id] =
        readers.is_relay(node)
            ? is_dropped[node.inputs[0].node->id]
            : !block.empty() && std::ranges::none_of(readers.of(node), is_outside);
  }
  return with_repeats(std::move(function), is_dropped);
}

// As in Chen et al., "Training deep nets with sublinear memory cost" (2016): one block and all that
// passes between blocks take least when they are about equal.
void mark_blocks(Function& function, std::span<const double> bytes, std::span<const double> kept,
                 double excess) {
  const std::vector<double> crossing = crossing_bytes(function, bytes);
  const double total = std::accumulate(kept.begin(), kept.end(), 0.0);
  const double values = double(std::ranges::count_if(kept, [](double x) { return x > 0; }));
  const double usual = total / std::sqrt(std::max(values, 1.0));
  const int count = static_cast<int>(function.nodes.size());
  for (int first = 0; first < count && excess > 0;) {
    // Among the blocks of about the usual size, the one that least leaves.
    int last = -1;
    double held = 0, shed = 0;
    for (int id = first; id < count && (last < 0 || held < usual); ++id) {
      held += kept[id];
      if (held < usual / 2 || is_backward(function.nodes[id]) ||
          (last >= 0 && crossing[id] > crossing[last]))
        continue;
      last = id;
      shed = held - crossing[id];
    }
    if (last < 0) return;
    const std::string name = cat("automatic_", first);
    for (; first <= last; ++first)
      set_attr(function.nodes[first].attrs, recomputed_block_hint, name);
    excess -= shed;
  }
}

}  // namespace weft
