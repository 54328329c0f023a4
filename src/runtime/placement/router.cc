#include "runtime/placement/router.h"

#include "core/text.h"

namespace weft {

std::pair<Node, Node> Router::new_pair(const std::string& name) {
  const Attrs attrs{{"key", key_count_++}};
  const auto half = [&](const char* op) {
    return Node{
        .name = cat(name, '/', op), .op_name = op, .attrs = attrs, .op = &registry_.get(op)};
  };
  return {half("_Send"), half("_Recv")};
}

int Router::carry(Output value, Node& send, Node& receive) {
  if (value.index == control) {
    send.control_inputs.push_back(value.node);
    return control;
  }
  send.inputs.push_back(value);
  receive.outputs.push_back(value.type());
  return static_cast<int>(send.inputs.size()) - 1;
}

void Router::close(Node& send, Node& receive) {
  std::vector<DType> dtypes;
  for (const Output& input : send.inputs) dtypes.push_back(input.type().dtype);
  for (Node* half : {&send, &receive}) set_attr(half->attrs, "T", dtypes);
}

}  // namespace weft
