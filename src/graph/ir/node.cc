#include "graph/ir/node.h"

#include "core/text.h"

namespace weft {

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

}  // namespace weft
