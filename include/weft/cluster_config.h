#pragma once

// Which cluster a process belongs to, from a cluster file or the environment.
// See docs/distributed.md.

#include <filesystem>
#include <optional>
#include <string>

#include "weft/target.h"

#pragma GCC visibility push(default)
namespace weft {

struct ClusterConfig {
  // For SessionOptions::target.
  Target target;
  // The task that this process is, or works for. The job is empty if nothing says.
  std::string job;
  int task = 0;
  // Whether collectives may cross the network unencrypted.
  bool trusted_network = false;
  // Whether `weft launch` has started the tasks already.
  bool is_launched = false;
};

struct ClusterConfigOptions {
  // JSON in the form of TF_CONFIG. By default it is the file $WEFT_CLUSTER, or else $TF_CONFIG.
  std::filesystem::path file;
  // The folder with ca.crt, tls.crt and tls.key. By default $WEFT_CREDENTIALS, or else the file's.
  std::filesystem::path credentials;
  // Plaintext, as $WEFT_INSECURE=1 also asks for.
  bool insecure = false;
};

// Nothing if neither the options nor the environment name a cluster. Unless the JSON has a "task",
// this process's follows from its rank under `weft launch`, mpirun or srun.
std::optional<ClusterConfig> find_cluster(const ClusterConfigOptions& options = {});

}  // namespace weft
#pragma GCC visibility pop
