#pragma once

// Finds out how a model uses each of its weights, in its functions too.

#include "model/quantization/uses.h"
#include "weft/model.h"

namespace weft::quantization {

class Survey {
 public:
  explicit Survey(const Model& model);

  // Whether the node's functions take or have a weight that `accepts`.
  bool involves(const Node& node, bool (*accepts)(const Weight&)) const;
  // Whether a node of the main function needs a variable itself, as a saver or an optimiser does.
  bool needs_variables(const Node& node) const { return writers_.contains(&node); }

  Weights weights;
  // The main function's.
  std::vector<std::pair<const Node*, Use>> products;

 private:
  void visit(const Node& node, const WeightViews& views);
  void visit_functions(const Node& node, const WeightViews& views);
  void note_use(const Node& node, const Use& use);
  void note_handle(const Node& node, Weight& weight);

  std::vector<bool> is_served_;
  // The node of the main function that is being visited, and those in its functions after it.
  std::vector<const Node*> callers_;
  std::size_t visits_ = 0;
  std::map<const Node*, std::set<Weight*>> involved_;
  std::set<const Node*> writers_;
};

}  // namespace weft::quantization
