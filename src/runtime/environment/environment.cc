#include "runtime/environment/environment.h"

#include <algorithm>
#include <array>
#include <random>

#include "graph/build/builder.h"

namespace weft {
namespace {

std::vector<DeviceMemory*> memories_of(const std::vector<NamedDevice>& devices) {
  std::vector<DeviceMemory*> memories;
  for (const NamedDevice& named : devices) {
    if (named.device && named.device->memory()) memories.push_back(named.device->memory());
  }
  return memories;
}

}  // namespace

bool lacks_seeds(const Node& node) {
  return !node.defect && node.op && node.op->def.purity != Purity::pure &&
         std::ranges::all_of(std::array{"seed", "seed2"}, [&](const char* name) {
           const Attr* attr = find_attr(node.attrs, name);
           return attr && kind_of(*attr) == AttrKind::integer && attr_as<std::int64_t>(*attr) == 0;
         });
}

Environment::Environment(Graph session_graph, SessionOptions session_options)
    : graph(std::move(session_graph)),
      options(std::move(session_options)),
      files(options.readable_folders, options.writable_folders),
      budget(options.memory_limit == 0
                 ? nullptr
                 : std::make_shared<MemoryBudget>(options.memory_limit, "the memory limit")),
      devices(find_devices(options, graph)),
      memories(memories_of(devices)),
      master(options.target ? make_master(options, GraphAccess::state(graph).registry) : nullptr) {}

Environment::Environment(const Environment& task, SessionOptions session_options,
                         std::shared_ptr<ResourceTable> state)
    : graph(task.graph),
      options(std::move(session_options)),
      files(options.readable_folders, options.writable_folders),
      budget(task.budget),
      devices(task.devices),
      memories(task.memories),
      resources(std::move(state)) {}

std::atomic<std::uint64_t>& Environment::run_count(const Node& node) {
  const std::lock_guard lock(mutex_);
  const auto [position, is_new] = run_counts_.try_emplace(node.name);
  if (is_new && lacks_seeds(node)) {
    // A generator's counter has room for 56 bits.
    std::random_device entropy;
    position->second = std::uniform_int_distribution<std::uint64_t>(0, 1ULL << 55)(entropy);
  }
  return position->second;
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
