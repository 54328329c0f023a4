#pragma once

// The inside of the public Graph: how Values map to nodes, and how nodes and functions are added.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/ir/node.h"
#include "graph/op/registry.h"
#include "weft/graph.h"

namespace weft {

class FunctionBuilder;

// Makes names unique within one function, and finds the main function's nodes.
class NameTable {
 public:
  NameTable();
  ~NameTable();

  // `wanted`, or the first free one of "wanted_1", "wanted_2", ... It is then taken.
  std::string claim(const std::string& wanted);
  void bind(Node* node);
  Node* find(std::string_view name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// What the guards in force say about a new node.
struct NodeSettings {
  std::string prefix;
  std::string device;
  std::vector<Node*> after;
  Location where;
  std::int64_t stage = 0;
  // `prefix` without the suffixes that made its scopes unique.
  std::string asked_prefix;
};

// Nodes that differ in this integer hint never share a segment.
inline constexpr char stage_hint[] = "_stage";
std::int64_t stage_of(const Node& node);

struct VariableRecord {
  // What a checkpoint calls it.
  std::string name;
  Node* handle = nullptr;
  // The node that gives it its first value, which every session runs. Null in a loaded graph.
  Node* initializer = nullptr;
  bool trainable = true;
  // `name` without the suffixes that made its scopes unique. Empty in a loaded graph.
  std::string asked_name;
  std::uint64_t layer_number = 0;
};

struct GraphState : std::enable_shared_from_this<GraphState> {
  GraphState(const Registry& builtin, GraphOptions graph_options);

  GraphOptions options;
  Registry registry;
  Function main;
  NameTable names;
  // A loaded file's own names for tensors of `main`, which need not be fit for nodes.
  std::map<std::string, Output, std::less<>> aliases;
  // Keeps alive every function that Values may point into.
  std::vector<std::shared_ptr<Function>> functions;
  std::vector<VariableRecord> variables;
  // How many random ops have been added, so that each gets a stream of its own.
  std::uint64_t random_streams = 0;

  // One entry for each live guard, after the defaults.
  std::vector<NodeSettings> settings{1};
  // The function that new nodes go to, or null for `main`.
  FunctionBuilder* building = nullptr;
};

struct GraphAccess {
  static GraphState& state(const Graph& graph) { return *graph.state_; }
  static Graph graph(GraphState& state) { return Graph(state.shared_from_this()); }
  static Output output(const Value& value);
  static Node* node(const Effect& effect);
  static Value value(Output output);
  static Effect effect(Node* node);
  // The record must be its graph's own, and no copy.
  static Variable variable(const VariableRecord& record);
  // Puts `settings` in force until the guard ends.
  static Graph::Guard guard(GraphState& state, NodeSettings settings);
};

// Adds a node under the guards in force, to the function being built. Inputs from enclosing
// functions are captured. `name` must be free; without one, the node is named after its op.
Node* add_node(GraphState& graph, std::string_view op, const Values& inputs, Attrs attrs,
               Location where, std::string_view name = {});

Values outputs_of(Node* node);

// Records what the caller knows of a value's shape, beyond what its op's rule could tell.
void refine_shape(const Value& value, const Shape& shape);

// While it lives, the graph's new nodes go into a new function. Its ops that touch state run in
// the order in which they were added, whether or not a result needs them. Builders nest.
class FunctionBuilder {
 public:
  // `by_edges` is for copies of nodes that have their order already.
  enum class Order { as_added, by_edges };

  FunctionBuilder(const Graph& graph, std::string_view name, Order order = Order::as_added);
  FunctionBuilder(const FunctionBuilder&) = delete;
  FunctionBuilder& operator=(const FunctionBuilder&) = delete;
  ~FunctionBuilder();

  // Appends a parameter. All of these must come before the first capture.
  Value parameter(const TensorType& type);
  // A value of an enclosing function as seen in this one: a further parameter, on first use.
  Value capture(const Value& outer);
  // What the caller must pass after the declared parameters.
  const Values& captures() const;

  // Sets the results. Until the builder ends, captures may still be added.
  std::shared_ptr<Function> finish(const Values& results);

 private:
  friend Node* add_node(GraphState&, std::string_view, const Values&, Attrs, Location,
                        std::string_view);
  struct State;
  std::unique_ptr<State> state_;
};

// Whether running the node, or any function of its, reads or changes state.
bool touches_state(const Node& node);

}  // namespace weft
