#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/file_access.h"
#include "core/memory_budget.h"
#include "core/weak_table.h"
#include "graph/state/resources.h"
#include "runtime/environment/devices.h"
#include "runtime/environment/program_cache.h"
#include "runtime/environment/remote.h"
#include "runtime/environment/step_gate.h"
#include "weft/cores.h"
#include "weft/session.h"

namespace weft {

class SteadyWork;

// Whether it draws random numbers, and both of its seeds are 0.
bool lacks_seeds(const Node& node);

// What a session's steps share, and keep alive.
class Environment {
 public:
  Environment(Graph session_graph, SessionOptions session_options);
  // For a session's part on a task. It has the task's ops and devices, and may share its state.
  Environment(const Environment& task, SessionOptions session_options,
              std::shared_ptr<ResourceTable> state);

  // The CPU that computes constants.
  Device& host() const { return *devices[0].device; }
  bool optimizes() const { return options.optimize && !options.check_numerics; }
  // How many times a node of this name has run, in any step. A random op without seeds starts at a
  // random count, which makes its numbers its own, and which a checkpoint keeps.
  std::atomic<std::uint64_t>& run_count(const Node& node);
  // All of those but zeros, for a checkpoint.
  using RunCounts = std::map<std::string, std::uint64_t>;
  RunCounts run_counts();
  void set_run_counts(const RunCounts& counts);

  const Graph graph;
  const SessionOptions options;
  const int threads = options.threads > 0 ? options.threads : usable_cores();
  const FileAccess files;
  // Null without a limit.
  const std::shared_ptr<MemoryBudget> budget;
  const std::vector<NamedDevice> devices;
  // Of the devices that have their own.
  const std::vector<DeviceMemory*> memories;
  const std::shared_ptr<ResourceTable> resources = std::make_shared<ResourceTable>();
  // Null unless the session runs on a cluster.
  const std::unique_ptr<Master> master;
  StepGate gate;
  WaitingSteps waiting_steps;
  ProgramCache programs{std::size_t{64} << 20};
  // By their devices and fingerprints.
  WeakTable<std::pair<const Device*, std::string>, SteadyWork> steady_work;

 private:
  std::mutex mutex_;
  std::map<std::string, std::atomic<std::uint64_t>> run_counts_;
};

}  // namespace weft
