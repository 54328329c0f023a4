#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "cli/children.h"
#include "cli/cluster_commands.h"
#include "core/threads.h"
#include "distributed/config/certificates.h"
#include "distributed/config/cluster_file.h"
#include "formats/files.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

// Holds the cluster file and the credentials, for this user alone.
struct PrivateFolder {
  PrivateFolder() {
    std::string name = fs::absolute(fs::temp_directory_path() / "weft-launch-XXXXXX");
    if (!mkdtemp(name.data())) fail_on_file("create", name, errno);
    path = name;
  }
  PrivateFolder(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

// The address in the line that a worker prints once it listens. Closes `output`.
std::string announced_address(int output, const std::string& task) {
  constexpr int patience_ms = 120'000;
  std::string line;
  pollfd readable{output, POLLIN};
  for (char next = 0; next != '\n'; line += next) {
    if (poll(&readable, 1, patience_ms) != 1 || read(output, &next, 1) != 1)
      fail(Code::unavailable, task, " did not start");
  }
  close(output);
  line.pop_back();
  return line.substr(line.rfind(' ') + 1);
}

class Launcher {
 public:
  explicit Launcher(const Arguments& arguments) : arguments_(arguments) {
    if (arguments.failure_seconds) {
      config_.target.failure_timeout =
          std::chrono::milliseconds(static_cast<std::int64_t>(*arguments.failure_seconds * 1000));
    }
    if (!arguments.insecure)
      write_credentials(make_credentials(std::chrono::days(365)), folder_.path);
    variables_ = {{"WEFT_CREDENTIALS", arguments.insecure ? "" : folder_.path.native()},
                  {"WEFT_INSECURE", arguments.insecure ? "1" : ""}};
  }

  int run() {
    start_tasks();
    start_programs();
    while (!programs_.empty()) {
      const auto [child, status] = children_.wait();
      if (child == 0) return 128 + status;
      if (programs_.erase(child) && status != 0) return status;
      if (const auto task = tasks_.extract(child))
        std::cerr << cat("weft launch: ", task.mapped(), " ended with status ", status, '\n');
    }
    return 0;
  }

 private:
  int threads_of_task() const {
    return arguments_.threads > 0 ? arguments_.threads
                                  : std::max(usable_cores() / arguments_.workers, 1);
  }

  Names worker_command(const std::string& job, int index) const {
    Names command{fs::read_symlink("/proc/self/exe"),
                  "worker",
                  "--listen=127.0.0.1:0",
                  cat("--job=", job),
                  cat("--task=", index),
                  cat("--threads=", threads_of_task()),
                  cat("--failure-timeout=", config_.target.failure_timeout.count() / 1000.0)};
    if (arguments_.memory_mib > 0) command.push_back(cat("--memory=", arguments_.memory_mib));
    if (arguments_.gpu_memory_mib > 0)
      command.push_back(cat("--gpu-memory=", arguments_.gpu_memory_mib));
    if (arguments_.allow_tf32) command.emplace_back("--tf32");
    command.push_back("--precision=" + arguments_.precision);
    // Only the program has the credentials, so by default its sessions' own limits are the only
    // ones. Without credentials any user of this machine can connect, and must not write files.
    Names readable = arguments_.readable_folders, writable = arguments_.writable_folders;
    if (readable.empty() && writable.empty() && !arguments_.insecure) writable = {"/"};
    if (readable.empty()) readable = {"/"};
    for (const std::string& path : readable) command.push_back("--allow-read=" + path);
    for (const std::string& path : writable) command.push_back("--allow-write=" + path);
    return command;
  }

  // Each takes a free port and then says which, so that no other process can take it first.
  void start_tasks() {
    std::map<std::string, std::vector<int>> outputs;
    for (const auto& [job, count] :
         {std::pair("worker", arguments_.workers), std::pair("ps", arguments_.parameter_servers)}) {
      for (int i = 0; i < count; ++i) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) fail_on_file("create", "a pipe", errno);
        tasks_[children_.start(worker_command(job, i), variables_, ends[1])] = task_name(job, i);
        close(ends[1]);
        outputs[job].push_back(ends[0]);
      }
    }
    for (const auto& [job, pipes] : outputs) {
      for (int i = 0; i < std::ssize(pipes); ++i)
        config_.target.cluster[job].push_back(announced_address(pipes[i], task_name(job, i)));
    }
  }

  void start_programs() {
    const fs::path file = folder_.path / "cluster.json";
    replace_file(file, cluster_file_text(config_));
    variables_["WEFT_CLUSTER"] = variables_["WEFT_LAUNCHED"] = file;
    for (int rank = 0; rank < (arguments_.replicas ? arguments_.workers : 1); ++rank) {
      config_.job = "worker";
      config_.task = rank;
      variables_["WEFT_RANK"] = cat(rank);
      variables_["TF_CONFIG"] = cluster_file_text(config_);
      programs_.insert(children_.start(arguments_.program, variables_));
    }
  }

  const Arguments& arguments_;
  const PrivateFolder folder_;
  Children children_;
  ClusterConfig config_;
  Children::Variables variables_;
  std::map<pid_t, std::string> tasks_;
  std::set<pid_t> programs_;
};

}  // namespace

int launch(const Arguments& arguments) {
  require(!arguments.program.empty(), "name the program to run after \"--\"");
  return Launcher(arguments).run();
}

}  // namespace weft::cli
