#pragma once

// Where a session runs, if not in its own process. <weft/cluster.h> has the tasks' side.

#include <chrono>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace weft {

// For each job, such as "worker" or "ps", the "host:port" of each of its tasks.
using Cluster = std::map<std::string, std::vector<std::string>>;

// For mutual TLS: each end of a connection shows a certificate that the authority signed.
struct Credentials {
  // PEM text.
  std::string authority;
  std::string certificate;
  std::string private_key;
  // The name that every task's certificate bears. If it is empty, each must bear its own host's.
  std::string server_name;
  // Plaintext, in place of all those: whoever can reach a task can then run graphs on it.
  bool insecure = false;
};

struct Target {
  Cluster cluster;
  Credentials credentials;
  // Sessions that give the same name share their variables, queues and tables, which stay on the
  // tasks until those stop. Without a name they are the session's own, and end with it.
  std::string state;
  // For nodes that ask for no task, such as "/job:worker/task:2". By default, the first worker.
  std::string default_task;
  // A task that has died, frozen or been cut off fails the step within this time. It is also how
  // long the session waits for a task to start.
  std::chrono::milliseconds failure_timeout{10'000};
};

}  // namespace weft
#pragma GCC visibility pop
