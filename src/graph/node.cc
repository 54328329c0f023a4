#include "graph/node.h"

#include "core/text.h"
#include "graph/registry.h"

namespace weft {
namespace {

constexpr std::size_t max_described_inputs = 8;

std::string origin_text(const Node& producer) {
  const bool is_read = producer.is("ReadVariableOp") && !producer.inputs.empty();
  const Node& origin = is_read ? *producer.inputs[0].node : producer;
  const bool is_variable = is_read || origin.is("VarHandleOp");
  std::string text = cat(is_variable ? "variable" : origin.op_name, ' ', quote(origin.name));
  if (origin.where.file) text += cat(" (", origin.where.file, ':', origin.where.line, ')');
  return text;
}

// A node that failed to fit its schema may have any number of inputs.
std::string input_label(const Node& node, std::size_t input) {
  const bool matches = node.op && node.op->schema.inputs.size() == node.inputs.size();
  return matches ? node.op->schema.inputs[input].name : cat("input ", input);
}

}  // namespace

std::string Output::name() const { return index == 0 ? node->name : cat(node->name, ':', index); }

const Attr& Node::attr(std::string_view attr_name) const {
  const Attr* found = find_attr(attrs, attr_name);
  require(found != nullptr, "has no attribute ", attr_name);
  return *found;
}

Node* Function::add(Node node) {
  node.owner = this;
  node.id = static_cast<int>(nodes.size());
  return &nodes.emplace_back(std::move(node));
}

const Tensor* constant_value(Output output) {
  const Node& node = *output.node;
  if (!node.is("Const") || node.defect) return nullptr;
  const auto& value = node.attr<Tensor>("value");
  return value.dtype() == output.type().dtype ? &value : nullptr;
}

std::vector<FunctionRef> functions_of(const Node& node) {
  std::vector<FunctionRef> functions;
  for (const auto& [name, attr] : node.attrs) {
    if (kind_of(attr) == AttrKind::function) {
      functions.push_back(attr_as<FunctionRef>(attr));
    } else if (kind_of(attr) == AttrKind::functions) {
      const auto& list = attr_as<std::vector<FunctionRef>>(attr);
      functions.insert(functions.end(), list.begin(), list.end());
    }
  }
  return functions;
}

std::vector<bool> ancestors(const Function& function, std::span<Node* const> roots) {
  std::vector<bool> reached(function.nodes.size());
  std::vector<const Node*> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (reached[node->id]) continue;
    reached[node->id] = true;
    for (const Output& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
  return reached;
}

Error blame(const Node& node, const Error& error, std::span<const TensorType> inputs) {
  if (!error.node().empty()) return error;
  std::string message = cat(node.op_name, ' ', quote(node.name), ": ", error.message());
  for (std::size_t i = 0; i < std::min(node.inputs.size(), max_described_inputs); ++i) {
    const Output& input = node.inputs[i];
    if (std::size_t(input.index) >= input.node->outputs.size()) continue;
    const TensorType& type = i < inputs.size() ? inputs[i] : input.type();
    message += cat("\n  ", input_label(node, i), ": ", type.dtype, type.shape, "  from ",
                   origin_text(*input.node));
  }
  return {error.code(), message, node.name, node.where};
}

}  // namespace weft
