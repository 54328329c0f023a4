#include "model/excerpt.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_set>

#include "core/text.h"
#include "graph/op/blame.h"
#include "graph/op/resolve.h"
#include "graph/state/resources.h"
#include "import/onnx/import.h"
#include "model/hints.h"
#include "transforms/passes.h"

namespace weft {
namespace {

// Whether nodes keep their names, or inputs and outputs are nodes named after their keys.
enum class Naming { nodes, keys };

// An input with a default keeps it.
bool is_input_node(const Node& node) {
  return node.is("Placeholder") || node.is("PlaceholderWithDefault");
}

std::string as_node_name(std::string key) {
  const auto is_odd = [](unsigned char c) {
    return !std::isalnum(c) && c != '.' && c != '/' && c != '-';
  };
  std::ranges::replace_if(key, is_odd, '_');
  return !key.empty() && std::isalnum(static_cast<unsigned char>(key[0])) ? key : "key" + key;
}

// Marks the nodes that a signature runs, and those that are its inputs.
void mark_needed(const std::string& name, const Signature& signature,
                 std::vector<bool>& is_needed) {
  std::set<Output> fed;
  std::vector<Node*> pending;
  for (const auto& [key, value] : signature.inputs) {
    const Output input = *fed.insert(GraphAccess::output(value)).first;
    if (is_input_node(*input.node)) pending.push_back(input.node);
  }
  const auto need = [&](Output output) {
    if (!fed.contains(output)) pending.push_back(output.node);
  };
  for (const auto& [key, value] : signature.outputs) need(GraphAccess::output(value));
  std::vector<bool> is_seen(is_needed.size());
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    if (is_seen[node->id]) continue;
    is_seen[node->id] = is_needed[node->id] = true;
    if (node->is("Placeholder") && !fed.contains({node, 0}))
      throw blame(*node,
                  Error(Code::invalid_argument, cat("is needed by the signature ", quote(name),
                                                    ", but is not one of its inputs")));
    std::ranges::for_each(node->inputs, need);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
}

class Cutter {
 public:
  Cutter(const Graph& source, const Signatures& signatures, Naming naming)
      : source_(GraphAccess::state(source).main),
        naming_(naming),
        result_{sibling_graph(source), {}, assets_in(source)},
        graph_(GraphAccess::state(result_.graph)),
        is_needed_(source_.nodes.size()),
        names_(source_.nodes.size()),
        copies_(source_.nodes.size()) {
    for (const auto& item : signatures) signatures_.push_back(&item);
    std::stable_partition(signatures_.begin(), signatures_.end(),
                          [](auto* item) { return item->first == default_signature; });
  }

  Excerpt run() {
    for (const auto* item : signatures_) mark_needed(item->first, item->second, is_needed_);
    choose_names();
    for (Node& node : source_.nodes) {
      if (is_needed_[node.id]) copy(node);
      for (int i = 0; i < std::ssize(node.outputs); ++i) add_input({&node, i});
    }
    for (const auto* item : signatures_) {
      Signature& signature = result_.signatures[item->first];
      for (const auto& [key, value] : item->second.inputs) {
        signature.inputs[key] = GraphAccess::value(mapped(GraphAccess::output(value)));
      }
      for (const auto& [key, value] : item->second.outputs) {
        Output output = mapped(GraphAccess::output(value));
        if (naming_ == Naming::keys)
          output = add(output_names_.at(&value), "Identity", {output}, output.type());
        signature.outputs[key] = GraphAccess::value(output);
      }
    }
    return std::move(result_);
  }

 private:
  void choose_names() {
    for (const auto* item : signatures_) {
      for (const auto& [key, value] : item->second.inputs) {
        const auto [input, is_new] = input_names_.try_emplace(GraphAccess::output(value));
        if (is_new && naming_ == Naming::keys)
          input->second = graph_.names.claim(as_node_name(key));
      }
      for (const auto& [key, value] : item->second.outputs) {
        if (naming_ == Naming::keys) output_names_[&value] = graph_.names.claim(as_node_name(key));
      }
    }
    for (Node& node : source_.nodes) {
      if (!is_needed_[node.id]) continue;
      const bool has_key =
          naming_ == Naming::keys && is_input_node(node) && input_names_.contains({&node, 0});
      names_[node.id] = has_key ? input_names_.at({&node, 0}) : graph_.names.claim(node.name);
    }
  }

  void copy(const Node& node) {
    // Unlike an unknown op of TensorFlow's, it would mean nothing to any reader.
    if (onnx::is_unconverted(node)) throw blame(node, *node.defect);
    Node copy = node;
    copy.name = names_[node.id];
    for (Output& input : copy.inputs) input = mapped(input);
    for (Node*& input : copy.control_inputs) input = copies_[input->id];
    erase_attr(copy, checkpoint_key_hint);
    erase_attr(copy, asset_path_hint);
    if (node.defect || node.op->def.purity != Purity::names_resource) {
      copies_[node.id] = append_node(graph_, std::move(copy));
      return;
    }
    // TensorFlow gives each handle of a loaded variable a resource of its own, so one must do.
    Node*& handle = handles_[{node.op_name, resource_name(node)}];
    if (!handle) {
      name_resource(copy, node);
      handle = append_node(graph_, std::move(copy));
    }
    copies_[node.id] = handle;
  }

  // A resource with no shared name would otherwise change with its node's name.
  static void name_resource(Node& copy, const Node& original) {
    if (!find_attr(copy.attrs, "shared_name")) return;
    const std::string* container = hint_of(original, "container");
    const std::size_t skipped = container && !container->empty() ? container->size() + 2 : 0;
    set_attr(copy.attrs, "shared_name", resource_name(original).substr(skipped));
    // Without this, tf.saved_model.load gives each node a table of its own, whatever its name.
    if (copy.is("HashTableV2")) set_attr(copy.attrs, "use_node_name_sharing", true);
  }

  void add_input(Output output) {
    const auto found = input_names_.find(output);
    if (found == input_names_.end() || is_input_node(*output.node)) return;
    const bool is_computed = is_needed_[output.node->id];
    // tf.saved_model.load cannot feed one output of a node whose others it computes.
    if (is_computed && naming_ == Naming::nodes && output.node->outputs.size() == 1) return;
    const std::string name =
        naming_ == Naming::keys ? found->second : graph_.names.claim(output.node->name);
    stand_ins_[output] = is_computed ? add(name, "Identity", {mapped(output)}, output.type())
                                     : add(name, "Placeholder", {}, output.type());
  }

  Output add(const std::string& name, const char* op, std::vector<Output> inputs,
             const TensorType& type) {
    Node node{
        .name = name, .op_name = op, .inputs = std::move(inputs), .op = &graph_.registry.get(op)};
    node.attrs = node.inputs.empty() ? Attrs{{"dtype", type.dtype}, {"shape", type.shape}}
                                     : Attrs{{"T", type.dtype}};
    resolve_leniently(node);
    node.outputs = {type};
    return {append_node(graph_, std::move(node)), 0};
  }

  Output mapped(Output output) const {
    const auto found = stand_ins_.find(output);
    return found != stand_ins_.end() ? found->second
                                     : Output{copies_[output.node->id], output.index};
  }

  Function& source_;
  const Naming naming_;
  std::vector<const Signatures::value_type*> signatures_;
  Excerpt result_;
  GraphState& graph_;
  // These three go by the source's node ids.
  std::vector<bool> is_needed_;
  std::vector<std::string> names_;
  std::vector<Node*> copies_;
  std::map<Output, std::string> input_names_;
  std::map<const Value*, std::string> output_names_;
  std::map<Output, Output> stand_ins_;
  std::map<std::pair<std::string, std::string>, Node*> handles_;
};

void flatten(Excerpt& excerpt) {
  std::vector<Value*> ends;
  Cutout cutout;
  for (auto& [name, signature] : excerpt.signatures) {
    for (auto* keys : {&signature.inputs, &signature.outputs}) {
      for (auto& [key, value] : *keys)
        cutout.results.push_back(GraphAccess::output(*ends.emplace_back(&value)));
    }
  }
  excerpt.graph = sibling_graph(excerpt.graph);
  GraphState& graph = GraphAccess::state(excerpt.graph);
  std::size_t node_count = 0;
  const std::shared_ptr<Function> flat =
      inline_calls(cutout, nullptr, graph.registry, node_count, is_attention_call);
  for (Node& node : flat->nodes) {
    for (Output& input : node.inputs) input.node = &graph.main.nodes[input.node->id];
    for (Node*& input : node.control_inputs) input = &graph.main.nodes[input->id];
    graph.main.add(node);
  }
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const Output end = flat->results[i];
    // A call knew the shapes of its results better than its function did.
    const Shape known = ends[i]->shape();
    *ends[i] = GraphAccess::value({&graph.main.nodes[end.node->id], end.index});
    refine_shape(*ends[i], known);
  }
}

Excerpt flattened(Excerpt nested, Naming naming) {
  // Outside its function, the outputs of an op that weft does not have could not be numbered.
  const std::vector<Node*> nodes = all_nodes(GraphAccess::state(nested.graph).main);
  if (std::ranges::none_of(nodes, [](const Node* node) { return node->defect.has_value(); }))
    flatten(nested);
  Excerpt flat = Cutter(nested.graph, nested.signatures, naming).run();
  flat.assets = std::move(nested.assets);
  return flat;
}

}  // namespace

const std::string* Excerpt::asset_in(const Tensor& value) const {
  if (value.dtype() != DType::string || value.shape().rank() != 0) return nullptr;
  const auto found = assets.find(value.item<std::string>());
  return found == assets.end() ? nullptr : &found->second;
}

std::map<std::string, std::string> assets_in(const Graph& graph) {
  std::map<std::string, std::string> assets;
  for (const Node& node : GraphAccess::state(graph).main.nodes) {
    const std::string* name = hint_of(node, asset_hint);
    const Attr* attr = find_attr(node.attrs, node.is("Const") ? "value" : asset_path_hint);
    if (!name || !attr || kind_of(*attr) != AttrKind::tensor || !is_asset_name(*name)) continue;
    const auto& path = attr_as<Tensor>(*attr);
    if (path.dtype() == DType::string && path.count() == 1)
      assets[path.item<std::string>()] = *name;
  }
  return assets;
}

Excerpt excerpt_of(const Model& model) {
  return Cutter(model.graph(), model.signatures(), Naming::nodes).run();
}

Excerpt flat_excerpt_of(const Model& model) { return flattened(excerpt_of(model), Naming::keys); }

Excerpt inlined_excerpt_of(const Model& model) {
  Excerpt nested = excerpt_of(model);
  const auto is_call = [](const Node& node) { return node.op && node.op->def.role == Role::call; };
  if (std::ranges::none_of(GraphAccess::state(nested.graph).main.nodes, is_call)) return nested;
  return flattened(std::move(nested), Naming::nodes);
}

Graph sibling_graph(const Graph& source) {
  const GraphState& parent = GraphAccess::state(source);
  const std::shared_ptr<GraphState> state(new GraphState(parent.registry, parent.options),
                                          [source](GraphState* done) { delete done; });
  state->random_streams = parent.random_streams;
  return GraphAccess::graph(*state);
}

Node* append_node(GraphState& graph, Node node) {
  Node* added = graph.main.add(std::move(node));
  graph.names.bind(added);
  return added;
}

std::vector<Node*> all_nodes(Function& main) {
  std::vector<Node*> nodes;
  for (Node& node : main.nodes) nodes.push_back(&node);
  std::unordered_set<const Function*> seen;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const FunctionRef& function : functions_of(*nodes[i])) {
      if (!seen.insert(function.get()).second) continue;
      for (const Node& node : function->nodes) nodes.push_back(&node.owner->nodes[node.id]);
    }
  }
  return nodes;
}

}  // namespace weft
