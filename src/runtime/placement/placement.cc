#include "runtime/placement/placement.h"

#include <algorithm>
#include <random>

#include "runtime/placement/colocation.h"

namespace weft {
namespace {

std::vector<int> choose_devices(const Function& function, const Environment& environment) {
  Colocation colocation(function);
  const std::optional<std::uint64_t> seed = environment.options.scatter_seed;
  std::mt19937_64 random(seed.value_or(0));
  std::vector<int> of_group(function.nodes.size(), unplaced), of_node;
  for (const Node& node : function.nodes) {
    int& device = of_group[colocation.group_of(node.id)];
    if (device != unplaced) continue;
    device = seed ? int(random() % environment.devices.size())
                  : requested_device(node, environment.devices);
  }
  // The others follow their first input that is anywhere, which saves a transfer.
  for (const Node& node : function.nodes) {
    int& device = of_group[colocation.group_of(node.id)];
    for (const Output& input : node.inputs) {
      if (device == unplaced && !is_everywhere(*input.node)) device = of_node[input.node->id];
    }
    of_node.push_back(device = std::max(device, 0));
  }
  return of_node;
}

}  // namespace

int requested_device(const Node& node, const std::vector<NamedDevice>& devices) {
  const std::optional<DeviceName> wanted = DeviceName::parse(node.device);
  if (!wanted || (!wanted->type && !wanted->index)) return unplaced;
  const auto found = std::ranges::find_if(
      devices, [&](const NamedDevice& device) { return device.name.agrees_with(*wanted); });
  return found == devices.end() ? unplaced : static_cast<int>(found - devices.begin());
}

void place(Function& function, const Environment& environment) {
  std::vector<std::string> names;
  for (const NamedDevice& device : environment.devices) names.push_back(to_string(device.name));
  const std::vector<int> chosen = names.size() > 1 ? choose_devices(function, environment)
                                                   : std::vector<int>(function.nodes.size());
  for (Node& node : function.nodes) node.device = names[chosen[node.id]];
}

Device& device_of(const Node& node, const Environment& environment) {
  return *environment.devices[std::max(requested_device(node, environment.devices), 0)].device;
}

}  // namespace weft
