#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "distributed/tasks.h"
#include "weft/session.h"

namespace weft {

// The ranks of a group, as one of them sees them.
struct Ranks {
  int size() const { return static_cast<int>(tasks.size()); }
  // The rank that is `distance` further round the ring.
  int after(int distance) const { return (own + distance % size() + size()) % size(); }

  std::vector<Tasks::Task> tasks;
  int own = 0;
  // For sessions on the group's tasks.
  SessionOptions session;
};

// How collectives travel, from the best guarded to the least. The first that any rank asks for
// wins.
enum class Route { tasks, local_sockets, gloo };

// What the ranks agree on as they form a group.
struct Agreement {
  // Tells this forming from every other, so that nothing left from one can reach the next.
  std::int64_t generation;
  Route route;
};

// Waits until every rank is in this call. Throws UNAVAILABLE, with who is missing, after `timeout`.
Agreement meet(const Ranks& ranks, Route offered, std::chrono::milliseconds timeout);

inline bool is_task_failure(const Error& error) {
  return error.code() == Code::unavailable || error.code() == Code::aborted;
}

}  // namespace weft
