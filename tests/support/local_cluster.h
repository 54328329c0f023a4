#pragma once

#include <catch2/catch.hpp>

#include <thread>

#include "support/elements.h"
#include "weft/cluster.h"
#include "weft/weft.h"

namespace weft::test {

using namespace std::chrono_literals;

inline const Credentials plaintext{.insecure = true};
inline constexpr char ps0[] = "/job:ps/task:0", ps1[] = "/job:ps/task:1",
                      worker0[] = "/job:worker/task:0", worker1[] = "/job:worker/task:1";

// Two parameter servers and two workers in this process, on loopback.
struct LocalCluster {
  explicit LocalCluster(ServerOptions given = {.credentials = plaintext})
      : options(std::move(given)) {
    options.threads = 1;
    target.credentials = options.credentials;
    target.failure_timeout = options.failure_timeout;
    for (const char* job : {"ps", "worker"}) {
      for (int task = 0; task < 2; ++task)
        target.cluster[job].push_back(start(job, task, "127.0.0.1:0"));
    }
  }

  std::string start(const std::string& job, int task, const std::string& address) {
    ServerOptions own = options;
    own.job = job;
    own.task = task;
    own.address = address;
    return servers.emplace(std::pair(job, task), own).first->second.address();
  }

  Session session(const Graph& graph, SessionOptions session_options = {}) const {
    session_options.target = target;
    return Session(graph, session_options);
  }

  // The sum over all tasks.
  int total(int TaskStatus::*count) const {
    int sum = 0;
    for (const auto& [name, server] : servers)
      sum += task_status(server.address(), options.credentials).*count;
    return sum;
  }

  ServerOptions options;
  Target target;
  std::map<std::pair<std::string, int>, Server> servers;
};

template <class Build>
auto on(Graph graph, const char* device, Build build) {
  const Graph::Guard guard = graph.device(device);
  return build();
}

inline Variable counter_on(Graph graph, const char* device, const char* name, float value = 0) {
  return on(graph, device, [&] { return graph.variable(name, Tensor::scalar(value)); });
}

// A queue of float scalars.
struct Queue {
  Queue(Graph graph, const char* device) {
    const Graph::Guard guard = graph.device(device);
    handle = graph.apply("FIFOQueueV2", {}, {{"component_types", std::vector{f32}}})[0];
  }
  Value pop() const {
    return apply("QueueDequeueV2", {handle}, {{"component_types", std::vector{f32}}})[0];
  }
  Effect push(const Value& value) const {
    return handle.graph().effect("QueueEnqueueV2", {handle, value});
  }

  Value handle;
};

inline Error error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  FAIL("nothing was thrown");
  throw;
}

inline bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

}  // namespace weft::test
