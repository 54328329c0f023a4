#pragma once

// The ranks of a group as threads of this process, on loopback.

#include <future>

#include "weft/cluster.h"
#include "weft/group.h"

namespace weft {

// Gives each rank's result. Catch2's assertions must stay on the calling thread.
template <class Work>
auto on_ranks(int count, GroupOptions options, Work work, bool trusted_network = false) {
  ClusterConfig config{.target = {.credentials = {.insecure = true}},
                       .job = "worker",
                       .trusted_network = trusted_network,
                       .is_launched = true};
  std::vector<Server> servers;
  for (int rank = 0; rank < count; ++rank) {
    servers.emplace_back(ServerOptions{.task = rank,
                                       .address = "127.0.0.1:0",
                                       .credentials = config.target.credentials,
                                       .threads = 1,
                                       .device = "cpu"});
    config.target.cluster["worker"].push_back(servers.back().address());
  }
  using Result = std::invoke_result_t<Work, Group&>;
  std::vector<std::future<Result>> pending;
  for (config.task = 0; config.task < count; ++config.task) {
    options.cluster = config;
    pending.push_back(std::async(std::launch::async, [options, &work] {
      Group group(options);
      return work(group);
    }));
  }
  std::vector<Result> results;
  for (std::future<Result>& result : pending) results.push_back(result.get());
  return results;
}

}  // namespace weft
