#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "distributed/tasks.h"
#include "weft/cluster_config.h"

namespace weft {

// All but the credentials. Errors begin with `source`.
ClusterConfig parse_cluster_file(std::string_view text, const std::string& source);
std::string cluster_file_text(const ClusterConfig& config);

// As `find_cluster` finds them. `fallback` is the folder if nothing names one.
Credentials find_credentials(const ClusterConfigOptions& options,
                             const std::filesystem::path& fallback = {});

// In the order of the ranks that mpirun and srun give: the chief, the workers, then the other jobs.
std::vector<Tasks::Task> tasks_by_rank(const Cluster& cluster);
// Whether tasks of this job take part in collectives.
inline bool is_replica_job(const std::string& job) { return job == "chief" || job == "worker"; }

// Empty if the variable is not set.
std::string environment_variable(const char* name);

}  // namespace weft
