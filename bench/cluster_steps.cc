// A synchronous step with no arithmetic: every worker reads a scalar from one parameter server and
// sends back an update. Prints its time, each role's CPU time, and the tasks' memory.
//
//   weft launch --workers N --ps 1 -- cluster_steps STEPS

#include <unistd.h>
#include <weft/cluster_config.h>
#include <weft/weft.h>

#include <cstdio>
#include <fstream>
#include <map>

#include "timing.h"

using namespace weft;

struct Usage {
  double cpu_ms = 0, mib = 0;
};

// Of this process and of the launcher's other children, by their roles.
std::map<std::string, Usage> usage_by_role() {
  const std::string launcher = std::to_string(getppid());
  std::ifstream children("/proc/" + launcher + "/task/" + launcher + "/children");
  std::map<std::string, Usage> usage;
  for (pid_t pid; children >> pid;) {
    const std::string folder = "/proc/" + std::to_string(pid);
    std::string command;
    std::getline(std::ifstream(folder + "/cmdline"), command);
    Usage& role = usage[pid == getpid()                            ? "client"
                        : command.find("--job=ps") != command.npos ? "server"
                                                                   : "workers"];
    clockid_t clock{};
    timespec time{};
    if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
    role.cpu_ms += 1e3 * time.tv_sec + 1e-6 * time.tv_nsec;
    double mapped = 0, resident = 0;
    std::ifstream(folder + "/statm") >> mapped >> resident;
    role.mib += resident * getpagesize() / (1 << 20);
  }
  return usage;
}

int main(int argc, char** argv) try {
  const std::optional<ClusterConfig> config = find_cluster();
  const int steps = argc == 2 ? std::atoi(argv[1]) : 0;
  if (!config || steps < 10)
    throw std::runtime_error("usage: weft launch --workers N --ps 1 -- cluster_steps STEPS");
  const std::size_t workers = config->target.cluster.at("worker").size();

  Graph g;
  const auto on_server = g.device("/job:ps/task:0");
  const Variable parameter = g.variable("parameter", Tensor::scalar(1.f));
  const Value read = parameter;
  Values changes;
  for (std::size_t i = 0; i < workers; ++i) {
    const auto on = g.device("/job:worker/task:" + std::to_string(i));
    changes.push_back(float(i) - read);
  }
  const Effect update = parameter.assign_add(mean(stack(changes)));
  const Step step = Session(g, {.target = config->target}).prepare({.effects = {update}});

  for (int i = 0; i < steps / 10; ++i) step();
  std::map<std::string, Usage> before = usage_by_role();
  std::vector<double> times;
  for (int i = 0; i < steps; ++i) times.push_back(milliseconds_of([&] { step(); }));
  std::printf("%2zu workers: step %.3f ms", workers, median(times));
  for (const auto& [role, after] : usage_by_role()) {
    std::printf("; %s %.3f CPU ms, %.1f -> %.1f MiB", role.c_str(),
                (after.cpu_ms - before[role].cpu_ms) / steps, before[role].mib, after.mib);
  }
  std::puts("");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
