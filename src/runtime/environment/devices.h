#pragma once

#include "graph/ir/device_name.h"
#include "program/ir/device.h"
#include "weft/session.h"

namespace weft {

struct NamedDevice {
  DeviceName name;
  std::shared_ptr<Device> device;
};

// The type of device that is to compute all that it can, in capitals. Empty if costs decide.
std::string chosen_device_type(const SessionOptions& options);

// The CPUs first, then any GPUs and plug-ins.
std::vector<NamedDevice> find_devices(const SessionOptions& options, const Graph& graph);

}  // namespace weft
