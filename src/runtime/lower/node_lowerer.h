#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "graph/op/lowering.h"
#include "runtime/lower/symbolic_lists.h"

namespace weft {

struct VariableState;

struct VariableSymbol {
  const VariableState* state;
  Prim initial;
  VariableValue value;
  // Nothing if it has no value at the start.
  std::optional<Shape> stored;
  int checks_before = 0;
  bool is_updated_in_place = false;
};

// Adds nodes to a program. It unrolls loops, and throws Declined if their length depends on data or
// is too great. An instruction's origin is its node's position in `nodes`.
class NodeLowerer {
 public:
  // Gives the number of a stateful node's earlier runs.
  using RunCounter = std::function<Prim(const Node& node)>;

  // Each loop among `nodes` is followed by those that it holds.
  NodeLowerer(ProgramBuilder& program, std::span<const Node* const> nodes, RunCounter counter = {});

  // Lowers the outermost nodes, whose inputs must be in `symbols`.
  void lower_all();
  void lower(const Node& node, int origin);
  // Lowers a loop's condition or body once.
  Symbols call(const Function& function, const Symbols& arguments);

  absl::flat_hash_map<Output, Symbol> symbols;
  std::vector<VariableSymbol> variables;

 private:
  void lower_op(const Node& node, std::vector<TensorType>& types);
  Symbols unroll(const Node& loop);
  Symbols symbols_of(const std::vector<Output>& values);
  void record_outputs(const Lowering& lowering, const Prims& outputs);
  bool is_outermost(const Node& node) const { return node.owner == nodes_[0]->owner; }

  ProgramBuilder& program_;
  SymbolicLists lists_{program_};
  std::span<const Node* const> nodes_;
  RunCounter counter_;
  absl::flat_hash_map<const Node*, int> inner_origins_;
  bool is_repeating_ = false;
  std::size_t unrolled_nodes_ = 0;
};

}  // namespace weft
