#include "runtime/scans/products.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "graph/op/function_signature.h"

namespace weft {
namespace {

class ProductFinder {
 public:
  explicit ProductFinder(ScanLoop& scan) : scan_(scan) {
    for (const ScanLoop::Invariant& invariant : scan.invariants) fixed_.insert(invariant.inside);
    for (const Node* node : scan.fixed) {
      for (int i = 0; i < std::ssize(node->outputs); ++i) fixed_.insert(output_of(*node, i));
    }
    for (const Node* node : scan.nodes) {
      if (node->is("Identity")) continue;
      for (const Output& input : node->inputs) ++uses_[through_identities(input)];
    }
    for (const ScanLoop::State& state : scan.states) ++uses_[through_identities(state.next)];
    for (const ScanLoop::Collected& list : scan.collected) ++uses_[through_identities(list.row)];
  }

  void run() {
    lift();
    for (const ScanLoop::Collected& list : scan_.collected) {
      if (list.keeps == ScanLoop::Collected::Keeps::all && is_private(list.row) &&
          multiplies_rows(*list.row.node))
        scan_.sunk.push_back(list.row.node);
    }
    for (const ScanLoop::State& state : scan_.states) sink_sum(state);
  }

 private:
  bool is_fixed(Output value) const { return fixed_.contains(value) || constant_value(value); }

  // Whether it has one user, and is computed in the body.
  bool is_private(Output value) const {
    const auto found = uses_.find(value);
    return found != uses_.end() && found->second == 1 &&
           std::ranges::count(scan_.lifted, value.node) == 0;
  }

  bool multiplies_rows(const Node& node) const {
    return node.is("MatMul") && !node.attr<bool>("transpose_a") && !is_fixed(node.inputs[0]) &&
           is_fixed(node.inputs[1]);
  }

  bool sums_over_rows(const Node& node) const {
    const bool sums =
        node.is("MatMul")
            ? node.attr<bool>("transpose_a") && !node.attr<bool>("transpose_b")
            : node.is("BiasAddGrad") && node.attr<std::string>("data_format") == "NHWC";
    return sums && std::ranges::none_of(node.inputs, [&](Output x) { return is_fixed(x); });
  }

  void lift() {
    absl::flat_hash_set<Output> ready;
    for (const ScanLoop::Read& read : scan_.reads) {
      if (!read.is_zeros) ready.insert(read.row);
    }
    for (const Node* node : scan_.nodes) {
      const bool adds_bias =
          node->is("BiasAdd") && node->inputs[0].node->is("MatMul") && is_fixed(node->inputs[1]);
      if (!(multiplies_rows(*node) || adds_bias) || !ready.contains(node->inputs[0])) continue;
      ready.insert(output_of(*node));
      scan_.lifted.push_back(node);
    }
  }

  // As a weight's gradient is.
  void sink_sum(const ScanLoop::State& state) {
    const Output next = through_identities(state.next);
    const Node& sum = *next.node;
    if (!(sum.is("AddN") || sum.is("AddV2")) || sum.inputs.size() != 2 || !is_private(next) ||
        !is_private(state.inside))
      return;
    for (const int side : {0, 1}) {
      const Output term = sum.inputs[1 - side];
      if (through_identities(sum.inputs[side]) == state.inside && is_private(term) &&
          sums_over_rows(*term.node))
        scan_.sunk.insert(scan_.sunk.end(), {term.node, &sum});
    }
  }

  ScanLoop& scan_;
  absl::flat_hash_set<Output> fixed_;
  absl::flat_hash_map<Output, int> uses_;
};

}  // namespace

void find_products(ScanLoop& scan) { ProductFinder(scan).run(); }

}  // namespace weft
