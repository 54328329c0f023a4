#pragma once

// The tasks of a cluster. A session runs on them when SessionOptions::target is set.

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph.h"
#include "weft/target.h"

#pragma GCC visibility push(default)
namespace weft {

struct ServerOptions {
  std::string job = "worker";
  int task = 0;
  // Where the other tasks are. If it is empty, each session's target says.
  Cluster cluster;
  // The only "host:port" to listen on; port 0 takes a free one. By default, this task's in
  // `cluster`, or that port of every interface if only this machine takes the name for loopback.
  std::string address;
  Credentials credentials;
  // A session's ops may use only the folders that both these and its own options allow.
  std::vector<std::filesystem::path> readable_folders;
  std::vector<std::filesystem::path> writable_folders;
  // As in SessionOptions. All the task's sessions share the memory.
  int threads = 0;
  std::string device;
  std::size_t memory_limit = 0;
  // A client or task that has been silent for this long is taken for dead.
  std::chrono::milliseconds failure_timeout{10'000};
  // Sessions may use the custom ops that were defined in this graph.
  std::optional<Graph> custom_ops;
  // As in SessionOptions, for all the task's sessions together.
  std::size_t gpu_memory_limit = 0;
  bool allow_tf32 = false;
  DType precision = f32;
};

// One task. It serves on threads of its own from its construction until its destruction, which
// fails the steps that are running and frees all state.
class Server {
 public:
  // Throws UNAVAILABLE if it cannot listen on the address.
  explicit Server(ServerOptions options);
  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  ~Server();

  // "host:port", with the port that it took.
  const std::string& address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct TaskStatus {
  // Such as "/job:ps/task:0".
  std::string name;
  int sessions = 0;
  int prepared_steps = 0;
  int running_steps = 0;
};

// Asks the task at "host:port" how it is. Throws UNAVAILABLE if it does not answer in time.
TaskStatus task_status(const std::string& address, const Credentials& credentials,
                       std::chrono::milliseconds timeout = std::chrono::seconds(10));

// Has every task forget the state that `target.state` names. Sessions that are using it keep it
// until they end, and later ones start anew.
void free_state(const Target& target);

}  // namespace weft
#pragma GCC visibility pop
