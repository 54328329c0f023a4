#pragma once

#include "devices/plugin/driver.h"
#include "program/ir/device_constants.h"

namespace weft::plugin {

// What the programs of one device share.
struct Context {
  std::shared_ptr<Driver> driver;
  DeviceMemory& memory;
  std::shared_ptr<Device> host;
  DeviceConstants constants;
  // For the launch that holds the driver's lock.
  std::unique_ptr<Block> arena;
};

std::unique_ptr<Executable> compile(const Program& program, Context& context);

}  // namespace weft::plugin
