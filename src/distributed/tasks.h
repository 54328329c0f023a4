#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/target.h"

namespace weft {

// Such as "/job:ps/task:0".
std::string task_name(const std::string& job, int index);

// Throws unless it has the form "host:port". Gives the port.
int port_of(const std::string& address);

// A cluster's tasks, numbered in the order of their jobs' names.
class Tasks {
 public:
  struct Task {
    std::string job;
    int index;
    std::string name;
    std::string address;
  };

  // Throws if the cluster has no task, a bad name or address, or not the default task.
  explicit Tasks(const Cluster& cluster, const std::string& default_task = {});

  const std::vector<Task>& all() const { return tasks_; }
  const Task& operator[](int number) const { return tasks_[number]; }
  int count() const { return static_cast<int>(tasks_.size()); }
  int usual() const { return usual_; }

  // The task that a node's device asks for, if it asks for one that is here.
  std::optional<int> requested_by(const std::string& device) const;

 private:
  std::vector<Task> tasks_;
  int usual_ = 0;
};

}  // namespace weft
