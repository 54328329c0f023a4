#include <absl/container/flat_hash_map.h>

#include "core/text.h"
#include "runtime/placement/placement.h"

namespace weft {
namespace {

// As an output's index, the node's completion.
constexpr int control = -1;

class Partitioner {
 public:
  explicit Partitioner(const Registry& registry) : registry_(registry) {}

  std::shared_ptr<Function> run(Function& placed) {
    for (Node& node : placed.nodes) {
      for (Output& input : node.inputs)
        input = on_device({moved_[input.node->id], input.index}, node.device);
      for (Node*& input : node.control_inputs)
        input = on_device({moved_[input->id], control}, node.device).node;
      moved_.push_back(function_->add(std::move(node)));
    }
    function_->name = placed.name;
    for (const Node* parameter : placed.parameters)
      function_->parameters.push_back(moved_[parameter->id]);
    for (const Output& result : placed.results)
      function_->results.push_back({moved_[result.node->id], result.index});
    for (const Node* effect : placed.effects) function_->effects.push_back(moved_[effect->id]);
    return function_;
  }

 private:
  Output on_device(Output value, const std::string& device) {
    const Node& source = *value.node;
    if (is_everywhere(source) || source.device == device) return value;
    Node*& receive = receives_[std::pair(value, device)];
    if (!receive) receive = add_transfer(value, device, std::ssize(receives_) - 1);
    return {receive, 0};
  }

  Node* add_transfer(Output value, const std::string& device, std::int64_t key) {
    const bool is_control = value.index == control;
    const std::string name = is_control ? value.node->name : value.name();
    const Attrs attrs{{"T", is_control ? std::vector<DType>() : std::vector{value.type().dtype}},
                      {"key", key}};
    const auto add = [&](const char* op, const std::string& where) {
      return function_->add({.name = cat(name, '/', op),
                             .op_name = op,
                             .attrs = attrs,
                             .device = where,
                             .where = value.node->where,
                             .op = &registry_.get(op)});
    };
    Node* const send = add("_Send", value.node->device);
    Node* const receive = add("_Recv", device);
    function_->effects.push_back(send);
    if (is_control) {
      send->control_inputs = {value.node};
    } else {
      send->inputs = {value};
      receive->outputs = {value.type()};
    }
    return receive;
  }

  const Registry& registry_;
  std::shared_ptr<Function> function_ = std::make_shared<Function>();
  std::vector<Node*> moved_;
  absl::flat_hash_map<std::pair<Output, std::string>, Node*> receives_;
};

}  // namespace

std::shared_ptr<Function> partition(Function&& placed, const Registry& registry) {
  return Partitioner(registry).run(placed);
}

}  // namespace weft
