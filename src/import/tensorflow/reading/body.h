#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "import/tensorflow/reading/library.h"

namespace weft {

// Turns one list of NodeDefs, the main graph's or a function's, into nodes.
class Body {
 public:
  using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

  // Throws if two nodes have one name, or `names` has it already.
  Body(NodeDefs& definitions, Library& library, Function& function, NameTable& names);

  // All of these come before `add_nodes`.
  void add_parameter(const std::string& name, const std::vector<DType>& dtypes);
  // Each comes after its inputs, and otherwise in the file's order.
  void add_nodes();

  // What an input's text stands for. In a function, that may be a whole list.
  std::vector<Output> outputs_named(std::string_view text);
  Node* node_named(std::string_view name) const;
  // Once every use is known, gives `output_names_hint` to the nodes that need it.
  void record_output_names();

 private:
  struct Entry {
    Node* node = nullptr;
    // Set where the NodeDef's op was the name of a function.
    const ImportedFunction* callee = nullptr;
    // Set where it was a user's composition: what the file calls the outputs of the call.
    std::vector<NamedRange> composed_outputs;
    std::vector<std::string> output_names;
  };

  bool is_main() const { return &function_ == &library_.graph().main; }
  const NamedRange* parameter_in(std::string_view input) const;
  int producer_of(const proto::NodeDef& consumer, std::string_view input) const;
  std::vector<int> sorted_positions() const;

  Output numbered_output(Node* node, std::string_view number);
  std::vector<Output> named_outputs(Entry& entry, std::string_view text);

  void add_node(int position);
  void read_attrs(proto::NodeDef& definition, Node& node);
  const ImportedFunction* make_call(proto::NodeDef& definition, Node& node);
  void expand(Node& node, Entry& entry);
  void defer_repeated_constant(proto::NodeDef& definition, Node& node);
  Node* add_generated(const std::string& name, std::string_view op, Attrs attrs);

  NodeDefs& definitions_;
  Library& library_;
  Function& function_;
  NameTable& names_;
  // In the order of `definitions_`.
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string_view, int> positions_;
  absl::flat_hash_map<std::string, NamedRange> parameters_;
  // The outputs of nodes with defects, by the text that names them.
  absl::flat_hash_map<std::string, Output> unnumbered_outputs_;
};

// The outputs of a resolved node, by its schema's names.
std::vector<NamedRange> output_ranges(const Node& node);

// The output of a node with a defect takes the dtype that its user expects, so that it can be fed.
void presume_dtype(Output output, DType dtype);

}  // namespace weft
