#pragma once

#include "program/ir/device.h"

namespace weft {

// As measured, in nanoseconds.
struct DeviceSpeeds {
  double per_flop = 0, per_byte = 0, per_launch = 0;
  // Of its link to the host, either way.
  double per_byte_moved = 0, per_transfer = 0;
};

// Measures a device the first time, in a fraction of a second, and keeps the result on disk.
DeviceSpeeds speeds_of(Device& device, Device& host);

std::string to_string(const DeviceSpeeds& speeds);

}  // namespace weft
