#include "distributed/tasks.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "core/text.h"
#include "graph/ir/device_name.h"

namespace weft {

std::string task_name(const std::string& job, int index) {
  require(!job.empty() && job.find_first_of("/: ") == std::string::npos, quote(job),
          " cannot be the name of a job");
  require(index >= 0, "a task's number must not be negative, got ", index);
  return cat("/job:", job, "/task:", index);
}

int port_of(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  int port = -1;
  require(colon != std::string::npos && !host.empty() &&
              host.find_first_of(is_ipv6 ? "/ " : "/ :") == std::string::npos &&
              absl::SimpleAtoi(address.substr(colon + 1), &port) && port >= 0 && port <= 65535,
          "an address must be HOST:PORT, got ", quote(address));
  return port;
}

Tasks::Tasks(const Cluster& cluster, const std::string& default_task) {
  for (const auto& [job, addresses] : cluster) {
    for (int i = 0; i < std::ssize(addresses); ++i) {
      port_of(addresses[i]);
      tasks_.push_back({job, i, task_name(job, i), addresses[i]});
    }
  }
  require(!tasks_.empty(), "the cluster has no task");
  usual_ = requested_by("/job:worker").value_or(0);
  if (default_task.empty()) return;
  const std::optional<int> chosen = requested_by(default_task);
  require(chosen.has_value(), "the cluster has no task ", quote(default_task));
  usual_ = *chosen;
}

std::optional<int> Tasks::requested_by(const std::string& device) const {
  const std::optional<DeviceName> wanted = DeviceName::parse(device);
  if (!wanted || (!wanted->job && !wanted->task)) return std::nullopt;
  const Task& usual = tasks_[usual_];
  const std::string& job = wanted->job ? *wanted->job : usual.job;
  const int index = wanted->task.value_or(job == usual.job ? usual.index : 0);
  const auto found = std::ranges::find_if(
      tasks_, [&](const Task& task) { return task.index == index && task.job == job; });
  if (found == tasks_.end()) return std::nullopt;
  return static_cast<int>(found - tasks_.begin());
}

}  // namespace weft
