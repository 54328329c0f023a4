#include "runtime/environment/devices.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.h"
#include "devices/cpu/cpu_device.h"
#include "devices/plugin/plugin_device.h"
#include "graph/build/builder.h"
#include "runtime/environment/gpu_check.h"

namespace weft {
namespace {

constexpr int max_threads = 1024, max_cpu_devices = 1024;

int count_of(const std::vector<NamedDevice>& devices, const std::string& type) {
  return int(std::ranges::count_if(
      devices, [&](const NamedDevice& named) { return named.name.type == type; }));
}

void add_gpus(const SessionOptions& options, bool is_required, std::vector<NamedDevice>& devices) {
  const GpuSearch search = find_sound_gpus();
  if (is_required && search.usable.empty())
    fail(Code::unavailable, "no GPU can be used: ", absl::StrJoin(search.problems, "; "));
  for (const GpuSearch::Gpu& gpu : search.usable) {
    devices.push_back({{.type = "GPU", .index = gpu.ordinal},
                       make_gpu_device(gpu.ordinal, {options.gpu_memory_limit, options.allow_tf32,
                                                     options.precision == bf16, options.threads})});
  }
}

void add_plugin(const std::filesystem::path& library, std::vector<NamedDevice>& devices) {
  const PluginDevice loaded = load_plugin(library, devices[0].device);
  devices.push_back(
      {{.type = loaded.type, .index = count_of(devices, loaded.type)}, loaded.device});
}

bool asks_for_fpga(const Graph& graph) {
  return std::ranges::any_of(GraphAccess::state(graph).main.nodes, [](const Node& node) {
    return !node.device.empty() &&
           DeviceName::parse(node.device).value_or(DeviceName()).type == "FPGA";
  });
}

}  // namespace

std::string chosen_device_type(const SessionOptions& options) {
  const char* const usual = std::getenv("WEFT_DEVICE");
  return absl::AsciiStrToUpper(options.device.empty() && usual ? usual : options.device);
}

std::vector<NamedDevice> find_devices(const SessionOptions& options, const Graph& graph) {
  require(options.threads >= 0 && options.threads <= max_threads, "threads must be from 0 to ",
          max_threads, ", got ", options.threads);
  require(options.cpu_devices >= 1 && options.cpu_devices <= max_cpu_devices,
          "cpu_devices must be from 1 to ", max_cpu_devices, ", got ", options.cpu_devices);
  require(options.precision == f32 || options.precision == bf16,
          "precision must be f32 or bf16, got ", options.precision);
  require(!options.target || options.plugins.empty(),
          "a session on a cluster cannot have plug-ins");
  const std::shared_ptr<Device> cpu = make_cpu_device(options.threads, options.precision);
  std::vector<NamedDevice> devices;
  for (int i = 0; i < options.cpu_devices; ++i)
    devices.push_back({{.type = "CPU", .index = i}, cpu});
  const std::string chosen = chosen_device_type(options);
  if (options.target || chosen == "CPU") return devices;

  if (chosen.empty() || chosen == "GPU") add_gpus(options, !chosen.empty(), devices);
  for (const std::filesystem::path& library : options.plugins) add_plugin(library, devices);
  if (count_of(devices, "FPGA") == 0 && (chosen == "FPGA" || asks_for_fpga(graph)))
    add_plugin(fpga_plugin_path(), devices);
  require(chosen.empty() || count_of(devices, chosen) > 0,
          options.device.empty() ? "WEFT_DEVICE" : "the device",
          " must be cpu, gpu, fpga or a plug-in's type, got ",
          quote(absl::AsciiStrToLower(chosen)));
  return devices;
}

}  // namespace weft
