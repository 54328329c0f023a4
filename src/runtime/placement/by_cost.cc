// Each accelerator in turn gets all that it can compute and has room for. Then whatever is faster
// on the CPU goes back: single nodes at the borders, and whole regions that do not repay their
// transfers.

#include "runtime/placement/by_cost.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "graph/op/registry.h"
#include "runtime/placement/colocation.h"
#include "runtime/placement/gpu_placement.h"
#include "runtime/placement/placement.h"
#include "runtime/placement/step_time.h"

namespace weft {
namespace {

constexpr int host = 0;

bool names_type(const Node& node) {
  return DeviceName::parse(node.device).value_or(DeviceName()).type.has_value();
}

// Nodes that must share a device.
struct Group {
  std::vector<int> nodes;
  bool is_free = true;
  Attr reason = "no other device may have it";
};

using Groups = std::vector<Group*>;

class CostPlacer {
 public:
  CostPlacer(Function& function, const Environment& environment, std::span<const Shape> parameters,
             bool is_body)
      : function_(function),
        devices_(environment.devices),
        chosen_(chosen_device_type(environment.options)),
        work_(estimate_work(function, parameters, environment)),
        time_(function, work_, speeds(environment)),
        colocation_(function) {
    std::vector<bool> has_request;
    for (const Node& node : function.nodes) has_request.push_back(names_type(node));
    request_gpus(function, environment, parameters, is_body);
    for (const Node& node : function.nodes) {
      requests_.push_back(requested_device(node, devices_));
      if (!is_everywhere(node)) groups_[colocation_.group_of(node.id)].nodes.push_back(node.id);
    }
    for (auto& [root, group] : groups_) {
      const auto asking = std::ranges::find_if(
          group.nodes, [&](int id) { return has_request[id] && requests_[id] != unplaced; });
      if (asking != group.nodes.end()) honour(group, requests_[*asking]);
    }
  }

  void run() {
    for (int device = 0; device < std::ssize(devices_); ++device) {
      if (devices_[device].device->memory()) offer_to(device);
    }
    for (const auto& [root, group] : groups_) {
      for (const int id : group.nodes) {
        function_.nodes[id].device = to_string(devices_[time_.device_of(id)].name);
        set_attr(function_.nodes[id].attrs, reason_hint, group.reason);
      }
    }
  }

 private:
  bool is_weighed(const NamedDevice& named) const {
    return chosen_.empty() && named.device->info().tolerance == 0;
  }

  // Where nothing is weighed, transfers need only cost something.
  std::vector<DeviceSpeeds> speeds(const Environment& environment) const {
    const bool weighs = std::ranges::any_of(devices_, [&](const NamedDevice& named) {
      return named.device->memory() && is_weighed(named);
    });
    std::vector<DeviceSpeeds> all;
    for (const NamedDevice& named : devices_) {
      const double link = named.device->memory() ? 1 : 0;
      all.push_back(weighs && is_weighed(named) ? speeds_of(*named.device, environment.host())
                                                : DeviceSpeeds{0, 0, 0, link, link});
    }
    return all;
  }

  std::string name(int device) const {
    return cat(*devices_[device].name.type, ':', *devices_[device].name.index);
  }

  bool can_run(const Group& group, int device) const {
    return std::ranges::all_of(group.nodes, [&](int id) {
      const Node& node = function_.nodes[id];
      if (devices_[device].name.type == "GPU")
        return requests_[id] == device || requests_[id] == unplaced;
      const auto fits = [](const TensorType& type) {
        return is_plain(type.dtype) || type.dtype == DType::resource;
      };
      return (work_[id].on[device].is_supported || node.is("VarHandleOp")) &&
             std::ranges::all_of(node.outputs, fits) &&
             std::ranges::all_of(node.inputs, fits, &Output::type);
    });
  }

  bool computes(const Group& group) const {
    return std::ranges::any_of(group.nodes,
                               [&](int id) { return work_[id].on[host].launches > 0; });
  }

  double move(const Group& group, int device) {
    double change = 0;
    for (const int id : group.nodes) change += time_.move(id, device);
    return change;
  }

  void honour(Group& group, int device) {
    const bool can = !devices_[device].device->memory() || devices_[device].name.type == "GPU" ||
                     can_run(group, device);
    group.is_free = false;
    group.reason = can ? "it asks for this device"
                       : cat("it asks for ", name(device), ", which cannot run it");
    move(group, can ? device : host);
  }

  void offer_to(int device) {
    const bool is_forced = devices_[device].name.type == chosen_;
    Groups offered;
    const Attr unable = cat(name(device), is_forced || is_weighed(devices_[device])
                                              ? " cannot run it"
                                              : " is used only when asked for");
    for (auto& [root, group] : groups_) {
      if (!group.is_free || time_.device_of(group.nodes[0]) != host) continue;
      if ((is_forced || is_weighed(devices_[device])) && can_run(group, device)) {
        offered.push_back(&group);
      } else {
        group.reason = unable;
      }
    }
    if (!is_forced) fit_in_memory(offered, device);
    for (const Group* group : offered) move(*group, device);
    peel(offered, device, is_forced);
    settle_regions(offered, device, is_forced);
  }

  // Constants and variables stay on the device, and so do the values that are stored for later, as
  // for a backward pass. Of the rest, it counts the largest node's.
  void fit_in_memory(Groups& offered, int device) {
    std::vector<std::pair<double, Group*>> by_gain;
    for (Group* group : offered) {
      double gain = 0;
      for (const int id : group->nodes)
        gain += time_.computing(id, host) - time_.computing(id, device);
      by_gain.emplace_back(gain, group);
    }
    std::ranges::stable_sort(by_gain, std::greater(),
                             [](const auto& entry) { return entry.first; });
    const auto room = double(devices_[device].device->info().memory_bytes);
    const std::vector<double> stored = stored_bytes(function_, work_);
    absl::flat_hash_set<const Node*> kept;
    absl::flat_hash_set<const Group*> refused;
    double lasting = 0, passing = 0;
    for (const auto& [gain, group] : by_gain) {
      absl::flat_hash_set<const Node*> added;
      double more = 0, peak = passing;
      for (const int id : group->nodes) {
        double bytes = 0;
        more += stored[id];
        for (const Output& input : function_.nodes[id].inputs) {
          const Node* source =
              input.node->is("ReadVariableOp") ? input.node->inputs[0].node : input.node;
          const double size = work_[input.node->id].output_bytes[input.index];
          if (!source->is("Const") && !source->is("VarHandleOp")) {
            bytes += size;
          } else if (!kept.contains(source) && added.insert(source).second) {
            more += size;
          }
        }
        const bool is_view = work_[id].on[host].launches == 0;
        for (const double size : work_[id].output_bytes) bytes += is_view ? 0 : size;
        peak = std::max(peak, bytes);
      }
      if (lasting + more + peak > room) {
        refused.insert(group);
        group->reason = cat(name(device), " has no room for it");
        continue;
      }
      kept.insert(added.begin(), added.end());
      lasting += more;
      passing = peak;
    }
    std::erase_if(offered, [&](const Group* group) { return refused.contains(group); });
  }

  // From both ends. A device that was asked for gives up only nodes that compute nothing.
  void peel(Groups& offered, int device, bool is_forced) {
    const Attr reason = cat("it is faster here than on ", name(device), ", with the transfers");
    for (int sweep = 0; sweep < 4; ++sweep, std::ranges::reverse(offered)) {
      for (Group* group : offered) {
        if (time_.device_of(group->nodes[0]) != device || (is_forced && computes(*group))) continue;
        if (move(*group, host) < 0) {
          group->reason = reason;
        } else {
          move(*group, device);
        }
      }
    }
    std::erase_if(offered,
                  [&](const Group* group) { return time_.device_of(group->nodes[0]) != device; });
  }

  void settle_regions(const Groups& offered, int device, bool is_forced) {
    Colocation connected = colocation_;
    for (const Node& node : function_.nodes) {
      for (const Output& input : node.inputs) {
        if (time_.device_of(node.id) == device && time_.device_of(input.node->id) == device)
          connected.join(node.id, input.node->id);
      }
    }
    std::map<int, Groups> regions;
    for (Group* group : offered) regions[connected.group_of(group->nodes[0])].push_back(group);
    for (const auto& [root, region] : regions) {
      double on_host = 0, saved = 0;
      for (const Group* group : region) {
        saved += move(*group, host);
        for (const int id : group->nodes) on_host += time_.computing(id, host);
      }
      const bool goes =
          is_forced
              ? std::ranges::any_of(region, [&](const Group* group) { return computes(*group); })
              : saved > 0;
      const Attr reason =
          !is_forced
              ? absl::StrFormat(
                    "its region takes %.3g ms on %s with the transfers, and %.3g ms on the CPU",
                    (on_host - saved) / 1e6, name(device), on_host / 1e6)
          : goes ? "the session asks for this device"
                 : "it computes nothing";
      for (Group* group : region) {
        group->reason = reason;
        if (goes) move(*group, device);
      }
    }
  }

  Function& function_;
  const std::vector<NamedDevice>& devices_;
  const std::string chosen_;
  const std::vector<NodeWork> work_;
  StepTime time_;
  Colocation colocation_;
  // Each node's device, by its own request or by the rule for GPUs.
  std::vector<int> requests_;
  std::map<int, Group> groups_;
};

}  // namespace

bool weighs_costs(const Environment& environment) {
  const bool is_only_gpus = std::ranges::all_of(environment.devices, [](const NamedDevice& named) {
    return named.name.type == "CPU" || named.name.type == "GPU";
  });
  return !environment.memories.empty() && !environment.options.scatter_seed &&
         !(is_only_gpus && chosen_device_type(environment.options) == "GPU");
}

void request_devices(Function& function, const Environment& environment,
                     std::span<const Shape> parameters, bool is_body) {
  const auto has_defect = [](const Node& node) { return node.defect.has_value(); };
  if (!weighs_costs(environment) || std::ranges::any_of(function.nodes, has_defect))
    return request_gpus(function, environment, parameters, is_body);
  CostPlacer(function, environment, parameters, is_body).run();
}

}  // namespace weft
