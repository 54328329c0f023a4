#include "import/onnx/scope.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "core/stored_value.h"
#include "graph/build/builder.h"
#include "graph/op/blame.h"
#include "graph/op/resolve.h"
#include "import/onnx/import.h"
#include "import/onnx/tensors.h"

namespace weft::onnx {
namespace {

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::string op_of(const wire::Node& node) {
  return plain_domain(node.domain()).empty() ? node.op() : cat(node.domain(), "::", node.op());
}

// Many files name only the tensors.
const std::string& label_of(const wire::Node& node) {
  return node.name().empty() && node.outputs_size() > 0 ? node.outputs(0) : node.name();
}

// The node that keeps a value from having a type, if any.
const Node* broken_source(const Value& value) {
  return value && value.dtype() == DType::unknown ? GraphAccess::node(value) : nullptr;
}

Item constant_item(const Graph& graph, const wire::Tensor& message, const Tensor& elements) {
  const ElementType& type = element_type(message.element_type());
  return {constant(graph, elements), type.narrow_bits ? &type : nullptr};
}

}  // namespace

std::string node_name_for(std::string_view name) {
  std::string result;
  for (const char letter : name) {
    const bool may_follow = std::string_view("._/-").find(letter) != std::string_view::npos;
    if (absl::ascii_isalnum(letter) || !result.empty())
      result += absl::ascii_isalnum(letter) || may_follow ? letter : '_';
  }
  return result.empty() ? "unnamed" : result;
}

bool is_unconverted(const Node& node) {
  return node.defect && node.op_name.find("::") != std::string::npos;
}

void Scope::define(const std::string& name, Item item) {
  if (depth_ == 0) {
    GraphState& state = GraphAccess::state(conversion_.graph);
    // A node of its own, so that it can be fed and fetched.
    const Output output = GraphAccess::output(item.value);
    if (!output.node->defect && !output.node->inputs.empty() &&
        !output.node->is("PlaceholderWithDefault")) {
      item.value = weft::outputs_of(add_node(state, "Identity", {item.value}, {}, {},
                                             state.names.claim(node_name_for(name))))[0];
    }
    state.aliases[name] = GraphAccess::output(item.value);
  }
  items_[name] = std::move(item);
}

Item Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope; scope = scope->outer_) {
    const auto found = scope->items_.find(name);
    if (found == scope->items_.end()) continue;
    // A branch or a loop's body would not know that what it captures is constant.
    const Value& outer = found->second.value;
    const Tensor* value = outer ? constant_value(GraphAccess::output(outer)) : nullptr;
    if (scope == this || !value || value->count() > KnownInts::max_count) return found->second;
    return {constant(conversion_.graph, *value), found->second.narrow};
  }
  fail(Code::invalid_argument, "nothing in the graph gives the tensor ", quote(name));
}

void Scope::add_graph(const wire::Graph& graph) {
  const auto add_constant = [&](const wire::Tensor& message, const auto& whole) {
    if (defines(message.name())) return;
    try {
      Tensor& elements = conversion_.initializers[&message];
      if (!elements) elements = as_weight(to_tensor(whole));
      define(message.name(), constant_item(conversion_.graph, message, elements));
    } catch (const Error& error) {
      fail(error.code(), "the tensor ", quote(message.name()), ": ", error.message());
    }
  };
  for (const wire::Tensor& tensor : graph.initializers()) add_constant(tensor, tensor);
  for (const wire::SparseTensor& tensor : graph.sparse_initializers())
    add_constant(tensor.values(), tensor);
  for (const auto* list : {&graph.values(), &graph.outputs()}) {
    for (const wire::ValueInfo& info : *list) declared_[info.name()] = &info.type();
  }
  add_nodes(graph.nodes());
}

Scope Scope::inner(const Opsets& opsets) const {
  if (depth_ >= max_depth) fail(Code::resource_exhausted, "nests more than ", max_depth, " deep");
  Scope scope(conversion_, opsets);
  scope.depth_ = depth_ + 1;
  return scope;
}

Values Scope::add_subgraph(const wire::Graph& subgraph, const Values& arguments) {
  require(subgraph.inputs_size() == std::ssize(arguments), "its subgraph takes ",
          subgraph.inputs_size(), " inputs, but is given ", arguments.size());
  Scope scope = inner(opsets_);
  scope.outer_ = this;
  scope.arguments_ = arguments_;
  for (int i = 0; i < subgraph.inputs_size(); ++i)
    scope.define(subgraph.inputs(i).name(), {arguments[i]});
  scope.add_graph(subgraph);
  Values results;
  for (const wire::ValueInfo& output : subgraph.outputs()) {
    results.push_back(scope.find(output.name()).value);
    if (const Node* source = broken_source(results.back())) throw blame(*source, *source->defect);
  }
  return results;
}

void Scope::add_nodes(const WireNodes& nodes) {
  for (const wire::Node* node : in_order(nodes)) {
    if (--conversion_.nodes_left < 0)
      fail(Code::resource_exhausted, "its loops are nested too deeply");
    Items inputs;
    for (const std::string& name : node->inputs())
      inputs.push_back(name.empty() ? Item() : find(name));
    const Items outputs = outputs_of(*node, inputs);
    for (int i = 0; i < node->outputs_size(); ++i) {
      if (!node->outputs(i).empty()) define(node->outputs(i), outputs[i]);
    }
  }
}

Items Scope::outputs_of(const wire::Node& node, const Items& inputs) {
  const Graph::Guard scope = conversion_.graph.scope(
      node_name_for(label_of(node)) + (node.name().empty() ? "/" + node_name_for(node.op()) : ""));
  const wire::Function* function = conversion_.library.callee(node);
  const Converter* converter = find_converter(op_of(node));
  if (!function && !converter) return defective(node, inputs, {Code::unimplemented, no_such_op});
  try {
    if (function) return inlined(node, *function, inputs);
    for (const Item& input : inputs) {
      if (const Node* source = broken_source(input.value)) throw blame(*source, *source->defect);
    }
    return converted(node, *converter, inputs);
  } catch (const Error& error) {
    if (conversion_.nodes_left < 0) throw;
    return defective(node, inputs, error);
  }
}

Items Scope::converted(const wire::Node& node, const Converter& converter, const Items& inputs) {
  Call call{conversion_.graph,     node, inputs, attributes_of(node), opset_of(node), *this,
            conversion_.known_ints};
  if (call.has("broadcast") && call.has("axis"))
    fail(Code::unimplemented, "broadcasts as opsets before 7 did; convert the file to a later one");
  const Values values = convert(converter, call);
  Items outputs(node.outputs_size());
  for (int i = 0; i < node.outputs_size(); ++i) {
    if (!call.wants(i)) continue;
    if (i >= std::ssize(values) || !values[i])
      fail(Code::unimplemented, "has no output ", i, " to give as ", quote(node.outputs(i)));
    const ElementType* type = call.has(0) ? inputs[0].narrow : nullptr;
    if (i == 0 && call.result_type) type = call.result_type;
    const bool is_narrow = type && type->narrow_bits && type->dtype == values[i].dtype();
    outputs[i] = {settled(node.outputs(i), values[i]), is_narrow ? type : nullptr};
  }
  return outputs;
}

// A constant, if its elements are known. Of a declared shape only the rank is used, and it is
// checked: tools that edit a graph often leave old sizes behind.
Value Scope::settled(const std::string& name, const Value& value) {
  if (constant_value(GraphAccess::output(value))) return value;
  if (const PartialInts* known = conversion_.known_ints.of(value);
      known && std::ranges::count(*known, std::optional<int64_t>()) == 0) {
    Dims elements;
    for (const auto& element : *known) elements.push_back(element.value_or(0));
    return constant(conversion_.graph, Tensor::of(elements, value.shape()).cast(value.dtype()));
  }
  const auto declared = declared_.find(name);
  if (value.shape().has_rank() || declared == declared_.end()) return value;
  const Shape shape = declared_type(*declared->second).shape;
  return shape.has_rank() ? held_to(value, Dims(shape.rank(), dynamic)) : value;
}

Items Scope::inlined(const wire::Node& node, const wire::Function& function, const Items& inputs) {
  require(std::ssize(inputs) <= function.inputs_size() &&
              node.outputs_size() <= function.outputs_size(),
          "has more inputs or outputs than its function");
  Scope scope = inner(function.opsets());
  scope.arguments_ = attributes_of(node);
  for (const wire::Attribute& fallback : function.defaults())
    scope.arguments_.emplace(fallback.name(), &fallback);
  for (int i = 0; i < function.inputs_size(); ++i)
    scope.define(function.inputs(i), i < std::ssize(inputs) ? inputs[i] : Item());
  scope.add_nodes(function.nodes());
  Items outputs;
  for (int i = 0; i < node.outputs_size(); ++i) {
    outputs.push_back(node.outputs(i).empty() ? Item() : scope.find(function.outputs(i)));
    require(node.outputs(i).empty() || outputs.back().value, "its function gives no output ", i);
  }
  return outputs;
}

// Its outputs have the types that the file declares, so that a step may feed them instead.
Items Scope::defective(const wire::Node& node, const Items& inputs, const Error& defect) {
  GraphState& state = GraphAccess::state(conversion_.graph);
  std::vector<Output> sources;
  for (const Item& input : inputs) {
    if (input.value)
      sources.push_back(
          GraphAccess::output(state.building ? state.building->capture(input.value) : input.value));
  }
  const std::string& prefix = state.settings.back().prefix;
  Node& added = *add_node(state, "NoOp", {}, {}, {});
  added.name = prefix.substr(0, prefix.size() - 1);
  if (!state.building) state.names.bind(&added);
  added.op_name = cat(plain_domain(node.domain()).empty() ? "onnx::" : "", printable(op_of(node)));
  if (defect.message() == no_such_op) added.op = nullptr;
  added.inputs = std::move(sources);
  // An error that names another node of the file is passed on as it is.
  const bool is_own = defect.node().empty() || defect.node().starts_with(prefix);
  added.defect = Error(defect.code(), defect.message(), is_own ? "" : defect.node());
  Items outputs;
  for (const std::string& name : node.outputs()) {
    const auto declared = declared_.find(name);
    added.outputs.push_back(declared == declared_.end() ? TensorType()
                                                        : declared_type(*declared->second));
    outputs.push_back({GraphAccess::value({&added, static_cast<int>(outputs.size())})});
  }
  return outputs;
}

Attributes Scope::attributes_of(const wire::Node& node) const {
  Attributes attributes;
  for (const wire::Attribute& attribute : node.attributes()) {
    if (attribute.reference().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (const auto given = arguments_.find(attribute.reference());
               given != arguments_.end()) {
      attributes[attribute.name()] = given->second;
    }
  }
  return attributes;
}

int64_t Scope::opset_of(const wire::Node& node) const {
  const std::string_view domain = plain_domain(node.domain());
  for (const wire::Opset& opset : opsets_) {
    if (plain_domain(opset.domain()) != domain) continue;
    if (!domain.empty() || opset.version() <= newest_opset) return opset.version();
    fail(Code::unimplemented, "is of opset ", opset.version(), ", and weft knows them up to ",
         newest_opset);
  }
  require(!domain.empty(), "the file does not say which opset it is of");
  return 1;
}

}  // namespace weft::onnx
