#include "runtime/plan/memory_fit.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "graph/ir/recomputation.h"
#include "graph/op/registry.h"
#include "runtime/placement/work.h"
#include "transforms/recomputation/recomputation.h"

namespace weft {
namespace {

// For the gaps in an arena, and for how many of the largest values are being worked on at once.
constexpr double margin = 1.2, values_in_use = 3;

void mark_blocks_for_limit(Function& function, std::span<const Shape> feeds,
                           const Environment& environment) {
  const std::vector<NodeWork> work = estimate_work(function, feeds, environment);
  std::vector<double> kept = stored_bytes(function, work), bytes;
  double state = 0, largest = 0;
  for (const Node& node : function.nodes) {
    const std::vector<double>& outputs = work[node.id].output_bytes;
    const double own = bytes.emplace_back(std::accumulate(outputs.begin(), outputs.end(), 0.0));
    // A weight that is read has a gradient too.
    if (node.op->def.purity == Purity::names_resource || node.is("ReadVariableOp")) {
      state += own;
    } else if (work[node.id].on[0].launches > 0) {
      largest = std::max(largest, own);
    }
    if (is_backward(node)) kept[node.id] = 0;
  }
  // A plan serves feeds up to this much larger than those that it was made for.
  const double growth = margin * (feeds.empty() ? 1 : std::numbers::sqrt2);
  const double room = (double(environment.options.memory_limit) - state) / growth;
  mark_blocks(function, bytes, kept,
              std::accumulate(kept.begin(), kept.end(), values_in_use * largest) - room);
}

}  // namespace

std::shared_ptr<Function> fit_to_memory(std::shared_ptr<Function> function,
                                        std::span<const Shape> feeds,
                                        const Environment& environment) {
  if (std::ranges::none_of(function->nodes, is_backward)) return function;
  function = recompute_blocks(std::move(function));
  if (environment.optimizes()) function = recompute_cheap_values(std::move(function));
  if (environment.options.memory_limit == 0) return function;
  mark_blocks_for_limit(*function, feeds, environment);
  return recompute_blocks(std::move(function));
}

bool trains_under_limit(const Cutout& cutout, const Environment& environment) {
  return environment.options.memory_limit > 0 &&
         std::ranges::any_of(needed_nodes(cutout), [](const Node* x) { return is_backward(*x); });
}

}  // namespace weft
