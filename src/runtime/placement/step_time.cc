#include "runtime/placement/step_time.h"

#include "core/dtypes.h"

namespace weft {

StepTime::StepTime(const Function& function, const std::vector<NodeWork>& work,
                   std::vector<DeviceSpeeds> speeds)
    : function_(function),
      work_(work),
      speeds_(std::move(speeds)),
      devices_(function.nodes.size()) {
  std::size_t values = 0;
  for (const Node& node : function.nodes) {
    first_values_.push_back(values);
    values += node.outputs.size();
  }
  users_.resize(values * speeds_.size());
  for (const Node& node : function.nodes) {
    for (const Output& input : node.inputs) ++users_[first_count(input)];
  }
  for (const Output& result : function.results) ++users_[first_count(result)];
}

std::size_t StepTime::first_count(const Output& value) const {
  return (first_values_[value.node->id] + value.index) * speeds_.size();
}

double StepTime::computing(int node, int device) const {
  const DeviceWork& work = work_[node].on[device];
  const DeviceSpeeds& speeds = speeds_[device];
  return work.nanoseconds + work.launches * speeds.per_launch +
         std::max(work.flops * speeds.per_flop, work.bytes * speeds.per_byte);
}

double StepTime::transferring(const Output& value) const {
  if (value.node->is("Const") || is_handle(value.type().dtype)) return 0;
  const double bytes = work_[value.node->id].output_bytes[value.index];
  const int source = devices_[value.node->id];
  const auto crossing = [&](int device) {
    return speeds_[device].per_transfer + bytes * speeds_[device].per_byte_moved;
  };
  double total = 0;
  for (int device = 0; device < std::ssize(speeds_); ++device) {
    if (device != source && users_[first_count(value) + device] > 0)
      total += crossing(source) + crossing(device);
  }
  return total;
}

double StepTime::move(int id, int device) {
  const Node& node = function_.nodes[id];
  const int old = devices_[id];
  double change = computing(id, device) - computing(id, old);
  for (const Output& input : node.inputs) {
    change -= transferring(input);
    --users_[first_count(input) + old];
    ++users_[first_count(input) + device];
    change += transferring(input);
  }
  for (const int sign : {-1, 1}) {
    devices_[id] = sign < 0 ? old : device;
    for (int i = 0; i < std::ssize(node.outputs); ++i)
      change += sign * transferring(output_of(node, i));
  }
  return change;
}

}  // namespace weft
