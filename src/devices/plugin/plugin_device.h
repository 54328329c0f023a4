#pragma once

#include <filesystem>

#include "program/ir/device.h"

namespace weft {

struct PluginDevice {
  // Such as "NPU".
  std::string type;
  std::shared_ptr<Device> device;
};

// `host` runs whichever of a program's instructions the plug-in has no kernel for.
PluginDevice load_plugin(const std::filesystem::path& library, std::shared_ptr<Device> host);

// The plug-in that comes with weft. Throws UNAVAILABLE if it was not built.
std::filesystem::path fpga_plugin_path();

}  // namespace weft
