#pragma once

// Lets a pass over main graphs work on a function's body, whose inputs name their producers'
// outputs.

#include <string>
#include <vector>

#include "proto/weft/graph.pb.h"

namespace weft {

class FunctionAsGraph {
 public:
  // Takes the function's nodes, and adds one for each parameter. The outputs of the ops that make
  // loops and branches get their numbers, and other names get numbers that no op has.
  explicit FunctionAsGraph(proto::FunctionDef& function);

  proto::GraphDef& graph() { return graph_; }
  // Gives the function the graph's nodes.
  void restore();
  // Gives the outputs their names again, in nodes that were taken from the graph.
  void restore_inputs(proto::FunctionDef& function) const;

 private:
  proto::FunctionDef& function_;
  proto::GraphDef graph_;
  // What followed the first colon of an input.
  std::vector<std::string> output_names_;
};

}  // namespace weft
