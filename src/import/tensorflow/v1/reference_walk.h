#pragma once

// What the parts of convert_reference_variables share as they visit a graph's nodes in order.

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/tensorflow/v1/graph_editor.h"
#include "import/tensorflow/v1/reference_ops.h"

namespace weft::references {

using proto::NodeDef;
using Source = GraphEditor::Source;

// Variables share bits, which keeps the pass linear. Mistaking one variable for another only makes
// a node read its variable when it runs, as it does in TensorFlow.
using VariableSet = std::bitset<512>;

// What an output that was a reference has become.
struct Reference {
  std::string handle;
  // A node that must run before the variable is used, or empty.
  std::string after;
  proto::DataType dtype = proto::DT_INVALID;
  VariableSet variables;
  // The VarHandleOp, unless it may be one of several.
  NodeDef* declaration = nullptr;
  // Whether the original output now gives the variable's value.
  bool has_value = true;
  // An Identity of a reference is no reference, but TensorFlow lets it share the variable's
  // memory. Programs rely on its showing the updates that its user waits for.
  bool is_alias = false;
};

// What is known of an original node that has been visited.
struct Visited {
  // The node that now does its work, if that is another.
  const NodeDef* worker = nullptr;
  std::optional<Reference> reference;
  // The variables that it, or a node that it depends on, changes.
  VariableSet updated;
  int loop_depth = 0;
  bool is_switch = false;
  // For a RefNextIteration: whether its Merge takes a handle, and not a value.
  bool returns_handle = false;
  // Whether it gives a table's or a queue's handle where it gave a string.
  bool is_retyped = false;
};

// The node that is being visited.
struct Current {
  NodeDef& node;
  Visited& result;
  const std::vector<Source>& sources;
  int data_inputs = 0;
  // The variables that at least two of its inputs come after updates of.
  VariableSet updated_twice;
};

class Walk : public GraphEditor {
 public:
  explicit Walk(proto::GraphDef& graph) : GraphEditor(graph), visited_(original_count()) {}

  // Starts the visit of a node, once its inputs have had theirs.
  Current enter(int position);
  Visited& visited(const Source& source) { return visited_[source.node]; }
  std::optional<Reference> reference_at(const Source& source) const;
  // Whether the first `count` inputs are all references.
  bool takes_references(const Current& current, int count);

  // The node that takes over the work, so that the original name can give a value. Nothing inside
  // a loop can be fed or fetched, so there the node stays one.
  NodeDef& take_over(Current& current, std::string_view suffix, const std::string& op);
  const std::string& worker_name(const Source& source);
  // A step may need a variable's handle without its read, so the handle is what to stay with.
  void move_colocations_to_workers();

 private:
  void move_colocations(NodeDef& colocated);

  std::vector<Visited> visited_;
  std::vector<NodeDef*> workers_;
};

proto::AttrValue& attr(NodeDef& node, const std::string& name);
// Does nothing if `other` is empty.
void wait_for(NodeDef& node, const std::string& other);
void make_read(NodeDef& node, const Reference& reference);
// Makes the current node's first output stand for `reference`.
void give(Current& current, Reference reference);

// Gives a read of its own to each input from `first` on whose original output would be stale.
void read_inputs(Walk& walk, Current& current, int first);
// Makes a RefSwitch, a RefMerge or the like pass on handles.
void convert_forward(Walk& walk, Current& current, const ReferenceOp& op);

}  // namespace weft::references
