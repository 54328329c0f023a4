#include <absl/strings/numbers.h>

#include <algorithm>
#include <cstdlib>

#include "distributed/config/certificates.h"
#include "distributed/config/cluster_file.h"
#include "formats/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// Innermost launcher first: mpirun may run within a Slurm job.
constexpr const char* rank_variables[] = {"WEFT_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                          "SLURM_PROCID"};

void take_task_from_rank(ClusterConfig& config) {
  for (const char* name : rank_variables) {
    const std::string text = environment_variable(name);
    if (text.empty()) continue;
    const std::vector<Tasks::Task> tasks = tasks_by_rank(config.target.cluster);
    std::size_t rank = 0;
    require(absl::SimpleAtoi(text, &rank) && rank < tasks.size(), name, " is ", quote(text),
            ", but the cluster's ranks are 0 to ", tasks.size() - 1);
    config.job = tasks[rank].job;
    config.task = tasks[rank].index;
    return;
  }
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::vector<Tasks::Task> tasks_by_rank(const Cluster& cluster) {
  std::vector<Tasks::Task> tasks = Tasks(cluster).all();
  std::stable_partition(tasks.begin(), tasks.end(),
                        [](const Tasks::Task& task) { return is_replica_job(task.job); });
  return tasks;
}

Credentials find_credentials(const ClusterConfigOptions& options, const fs::path& fallback) {
  require(!options.insecure || options.credentials.empty(),
          "plaintext and credentials were both asked for");
  if (!options.credentials.empty()) return read_credentials(options.credentials);
  if (options.insecure || environment_variable("WEFT_INSECURE") == "1") return {.insecure = true};
  const fs::path named = environment_variable("WEFT_CREDENTIALS");
  if (!named.empty()) return read_credentials(named);
  if (std::error_code ignored; !fallback.empty() && fs::exists(fallback / "tls.crt", ignored))
    return read_credentials(fallback);
  fail(Code::failed_precondition,
       "the cluster has no credentials. Make them with \"weft cluster init\" and name their folder "
       "with --credentials or WEFT_CREDENTIALS, or ask for plaintext with --insecure or "
       "WEFT_INSECURE=1");
}

std::optional<ClusterConfig> find_cluster(const ClusterConfigOptions& options) {
  const fs::path file =
      options.file.empty() ? fs::path(environment_variable("WEFT_CLUSTER")) : options.file;
  const std::string inline_text = environment_variable("TF_CONFIG");
  if (file.empty() && inline_text.empty()) return std::nullopt;
  ClusterConfig config = file.empty() ? parse_cluster_file(inline_text, "TF_CONFIG")
                                      : parse_cluster_file(read_file(file), quote(file.native()));
  if (config.job.empty()) take_task_from_rank(config);
  config.target.credentials =
      find_credentials(options, file.empty() ? file : fs::absolute(file).parent_path());
  config.is_launched = !file.empty() && file == environment_variable("WEFT_LAUNCHED");
  return config;
}

}  // namespace weft
