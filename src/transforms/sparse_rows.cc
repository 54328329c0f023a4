#include <algorithm>
#include <set>

#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// The UnsortedSegmentSum nodes that `gradient` is the sum of, or none if it has another term.
std::vector<const Node*> scattered_terms(const Value& gradient) {
  std::vector<const Node*> terms;
  std::vector<const Node*> pending{GraphAccess::output(gradient).node};
  std::set<const Node*> sums;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->defect) return {};
    if (node->is("UnsortedSegmentSum")) {
      terms.push_back(node);
      continue;
    }
    // Sums that share a sum could have exponentially many terms.
    if (!(node->is("AddN") || node->is("Identity")) || !sums.insert(node).second) return {};
    for (const Output& input : node->inputs) pending.push_back(input.node);
  }
  std::ranges::reverse(terms);
  return terms;
}

SparseRows flattened(const Node& term, const Shape& dense) {
  const Value rows = GraphAccess::value(term.inputs[0]);
  const Value indices = GraphAccess::value(term.inputs[1]);
  if (indices.shape().rank() == 1) return {indices, rows};
  const Value index_rank = reshape(call("Rank", {indices}), {1});
  const Value row_shape = slice(shape_of(rows), index_rank, {-1});
  const Value count = reshape(call("Size", {indices}), {1});
  const SparseRows flat{reshape(indices, {-1}), reshape(rows, concat({count, row_shape}, 0))};
  if (dense.rank() > 0) {
    refine_shape(flat.rows, joined({{flat.indices.shape()[0]}, subrange(dense.dims(), 1)}));
  }
  return flat;
}

}  // namespace

std::optional<SparseRows> sparse_rows(const Value& gradient) {
  const std::vector<const Node*> terms = scattered_terms(gradient);
  if (terms.empty()) return std::nullopt;
  Values indices;
  Values rows;
  for (const Node* term : terms) {
    const SparseRows part = flattened(*term, gradient.shape());
    indices.push_back(part.indices);
    rows.push_back(part.rows);
  }
  if (terms.size() == 1) return SparseRows{indices[0], rows[0]};
  if (std::ranges::count(indices, i32, &Value::dtype) != std::ssize(indices)) {
    for (Value& part : indices) part = cast(part, i64);
  }
  return SparseRows{concat(indices, 0), concat(rows, 0)};
}

}  // namespace weft
