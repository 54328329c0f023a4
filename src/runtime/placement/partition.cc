#include "runtime/placement/placement.h"
#include "runtime/placement/router.h"

namespace weft {

std::shared_ptr<Function> partition(Function&& placed, const Registry& registry) {
  const auto function = std::make_shared<Function>();
  std::int64_t key_count = 0;
  Router router(registry, key_count);
  absl::flat_hash_map<std::string, int> numbers;
  const auto cross = [&](Output value, const std::string& device) {
    auto [send, receive] =
        router.new_pair(value.index == Router::control ? value.node->name : value.name());
    const int index = Router::carry(value, send, receive);
    Router::close(send, receive);
    send.device = value.node->device;
    receive.device = device;
    send.where = receive.where = value.node->where;
    function->effects.push_back(function->add(std::move(send)));
    return Output{function->add(std::move(receive)), index};
  };

  std::vector<Node*> moved;
  for (Node& node : placed.nodes) {
    Router::reroute(node, [&](Output value) {
      value.node = moved[value.node->id];
      if (is_everywhere(*value.node) || value.node->device == node.device) return value;
      return router.at(numbers.try_emplace(node.device, int(numbers.size())).first->second, value,
                       [&] { return cross(value, node.device); });
    });
    moved.push_back(function->add(std::move(node)));
  }
  function->name = placed.name;
  for (const Node* parameter : placed.parameters)
    function->parameters.push_back(moved[parameter->id]);
  for (const Output& result : placed.results)
    function->results.push_back({moved[result.node->id], result.index});
  for (const Node* effect : placed.effects) function->effects.push_back(moved[effect->id]);
  return function;
}

}  // namespace weft
