#pragma once

#include "graph/attention/matching.h"
#include "graph/autodiff/differentiate.h"
#include "graph/autodiff/paths.h"

namespace weft {

// The attention that ends at `node`, if gradients are wanted of its queries, keys and values, and
// of nothing else that it takes or computes. `starts` are what the pass differentiates by.
std::optional<FoundAttention> attention_to_skip(const Node& node, const GradientPaths& paths,
                                                std::span<const Output> starts);

// Those three gradients, as a hinted call that needs nothing from the forward pass.
Values attention_gradients(const FoundAttention& attention, const Value& dy, GradientPass pass);

}  // namespace weft
