#pragma once

#include <absl/container/flat_hash_map.h>

#include "import/onnx/call.h"
#include "import/onnx/order.h"

namespace weft::onnx {

// What all of one file's scopes share.
struct Conversion {
  Graph graph;
  const Library& library;
  KnownInts known_ints;
  // Loops are converted more than once, to find their variables' shapes.
  std::map<const wire::Tensor*, Tensor> initializers;
  int64_t nodes_left = 4 * max_nodes;
};

// Any name as one that a node may have.
std::string node_name_for(std::string_view name);

// The names of one graph or one call of a function, and the adding of its nodes.
class Scope final : public Surroundings {
 public:
  using Opsets = google::protobuf::RepeatedPtrField<wire::Opset>;

  // The main graph's.
  Scope(Conversion& conversion, const Opsets& opsets) : conversion_(conversion), opsets_(opsets) {}

  bool defines(const std::string& name) const { return items_.contains(name); }
  void define(const std::string& name, Item item);
  // Here or in a graph around it.
  Item find(const std::string& name) const;
  // With the initialisers that are not defined yet.
  void add_graph(const wire::Graph& graph);
  Values add_subgraph(const wire::Graph& subgraph, const Values& arguments) override;

 private:
  Scope inner(const Opsets& opsets) const;
  void add_nodes(const WireNodes& nodes);
  Items outputs_of(const wire::Node& node, const Items& inputs);
  Items converted(const wire::Node& node, const Converter& converter, const Items& inputs);
  Items inlined(const wire::Node& node, const wire::Function& function, const Items& inputs);
  Items defective(const wire::Node& node, const Items& inputs, const Error& defect);
  Attributes attributes_of(const wire::Node& node) const;
  int64_t opset_of(const wire::Node& node) const;
  Value settled(const std::string& name, const Value& value);

  Conversion& conversion_;
  const Opsets& opsets_;
  const Scope* outer_ = nullptr;
  int depth_ = 0;
  // Those of the call that this is in.
  Attributes arguments_;
  absl::flat_hash_map<std::string, Item> items_;
  absl::flat_hash_map<std::string_view, const wire::Type*> declared_;
};

}  // namespace weft::onnx
