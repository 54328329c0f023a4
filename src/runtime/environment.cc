#include "runtime/environment.h"

#include <absl/strings/str_join.h>

#include <cstdlib>

#include "core/text.h"
#include "devices/cpu/cpu_device.h"
#include "devices/gpu/gpu_device.h"
#include "graph/builder.h"

namespace weft {
namespace {

constexpr int max_threads = 1024, max_cpu_devices = 1024;

void add_gpus(const SessionOptions& options, std::vector<NamedDevice>& devices) {
  const char* const usual = std::getenv("WEFT_DEVICE");
  const std::string wanted = options.device.empty() && usual ? usual : options.device;
  require(wanted.empty() || wanted == "cpu" || wanted == "gpu",
          options.device.empty() ? "WEFT_DEVICE" : "the device", " must be cpu or gpu, got ",
          quote(wanted));
  if (wanted == "cpu") return;
  const GpuSearch search = find_gpus();
  if (wanted == "gpu" && search.usable.empty())
    fail(Code::unavailable, "no GPU can be used: ", absl::StrJoin(search.problems, "; "));
  for (const GpuSearch::Gpu& gpu : search.usable) {
    devices.push_back(
        {{.type = "GPU", .index = gpu.ordinal},
         make_gpu_device(gpu.ordinal, {options.gpu_memory_limit, options.allow_tf32})});
  }
}

std::vector<DeviceMemory*> memories_of(const std::vector<NamedDevice>& devices) {
  std::vector<DeviceMemory*> memories;
  for (const NamedDevice& named : devices) {
    if (named.device && named.device->memory()) memories.push_back(named.device->memory());
  }
  return memories;
}

std::vector<NamedDevice> find_devices(const SessionOptions& options) {
  require(options.threads >= 0 && options.threads <= max_threads, "threads must be from 0 to ",
          max_threads, ", got ", options.threads);
  require(options.cpu_devices >= 1 && options.cpu_devices <= max_cpu_devices,
          "cpu_devices must be from 1 to ", max_cpu_devices, ", got ", options.cpu_devices);
  const std::shared_ptr<Device> cpu = make_cpu_device(options.threads);
  std::vector<NamedDevice> devices;
  for (int i = 0; i < options.cpu_devices; ++i)
    devices.push_back({{.type = "CPU", .index = i}, cpu});
  if (!options.target) add_gpus(options, devices);
  return devices;
}

}  // namespace

Environment::Environment(Graph session_graph, SessionOptions session_options)
    : graph(std::move(session_graph)),
      options(std::move(session_options)),
      files(options.readable_folders, options.writable_folders),
      devices(find_devices(options)),
      memories(memories_of(devices)),
      master(options.target ? make_master(options, GraphAccess::state(graph).registry) : nullptr) {}

Environment::Environment(const Environment& task, SessionOptions session_options,
                         std::shared_ptr<ResourceTable> state)
    : graph(task.graph),
      options(std::move(session_options)),
      files(options.readable_folders, options.writable_folders),
      devices(task.devices),
      memories(task.memories),
      resources(std::move(state)) {}

std::atomic<std::uint64_t>& Environment::run_count(const std::string& node) {
  const std::lock_guard lock(mutex_);
  return run_counts_[node];
}

Environment::RunCounts Environment::run_counts() {
  if (master) return master->run_counts();
  const std::lock_guard lock(mutex_);
  RunCounts counts;
  for (const auto& [node, count] : run_counts_) {
    if (count > 0) counts[node] = count;
  }
  return counts;
}

void Environment::set_run_counts(const RunCounts& counts) {
  if (master) return master->set_run_counts(counts);
  const std::lock_guard lock(mutex_);
  for (auto& [node, count] : run_counts_) count = 0;
  for (const auto& [node, count] : counts) run_counts_[node] = count;
}

}  // namespace weft
