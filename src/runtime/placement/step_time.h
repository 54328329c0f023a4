#pragma once

#include "runtime/placement/speeds.h"
#include "runtime/placement/work.h"

namespace weft {

// A model of a step's time: its nodes' computing and its values' transfers, one after another.
// Feeds and results are on the host, which is device 0. Constants and variables stay where they are
// used.
class StepTime {
 public:
  // Every node starts on the host.
  StepTime(const Function& function, const std::vector<NodeWork>& work,
           std::vector<DeviceSpeeds> speeds);

  int device_of(int node) const { return devices_[node]; }
  double computing(int node, int device) const;
  // Gives how many nanoseconds longer the step then takes.
  double move(int node, int device);

 private:
  double transferring(const Output& value) const;
  std::size_t first_count(const Output& value) const;

  const Function& function_;
  const std::vector<NodeWork>& work_;
  std::vector<DeviceSpeeds> speeds_;
  std::vector<int> devices_;
  // For each value, how many users it has on each device.
  std::vector<std::size_t> first_values_;
  std::vector<int> users_;
};

}  // namespace weft
