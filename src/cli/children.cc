#include "cli/children.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include "core/text.h"

namespace weft::cli {
namespace {

constexpr std::chrono::seconds time_to_stop{5};

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    // "pid (name) state parent ...", where the name may hold anything.
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    const std::size_t name_end = line.rfind(") ");
    if (name_end != std::string::npos && std::atoi(line.c_str() + name_end + 3) == getpid())
      children.push_back(std::atoi(line.c_str()));
  }
  return children;
}

[[noreturn]] void become(Names& command, const Children::Variables& variables) {
  for (const auto& [name, value] : variables)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  std::cerr << cat("weft: cannot run ", quote(command[0]), ": ", std::strerror(error), '\n');
  _exit(error == ENOENT ? 127 : 126);
}

}  // namespace

Children::Children() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGQUIT}) sigaddset(&watched_, signal);
  // Under nohup, a hangup stays ignored.
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&watched_, SIGHUP);
  sigprocmask(SIG_BLOCK, &watched_, &original_);
}

Children::~Children() {
  const auto deadline = std::chrono::steady_clock::now() + time_to_stop;
  std::set<pid_t> asked;
  for (pid_t ended; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended > 0) continue;
    const bool is_late = std::chrono::steady_clock::now() > deadline;
    const std::vector<pid_t> left = own_children();
    // Without /proc, the children's own death signal is all that there is.
    if (left.empty() && is_late) return;
    for (const pid_t child : left) {
      if (is_late || asked.insert(child).second) kill(child, is_late ? SIGKILL : SIGTERM);
    }
    const timespec pause{.tv_nsec = 100'000'000};
    sigtimedwait(&watched_, nullptr, &pause);
  }
}

pid_t Children::start(Names command, const Variables& variables, int output) {
  const pid_t parent = getpid(), child = fork();
  if (child < 0) fail(Code::resource_exhausted, "cannot start a process: ", std::strerror(errno));
  if (child > 0) return child;
  // Even if this process is killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  if (output >= 0) {
    setpgid(0, 0);
    dup2(output, STDOUT_FILENO);
  }
  sigprocmask(SIG_SETMASK, &original_, nullptr);
  become(command, variables);
}

Children::Event Children::wait() {
  while (true) {
    int status = 0;
    if (const pid_t child = waitpid(-1, &status, WNOHANG); child > 0)
      return {child, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
    if (const int signal = sigwaitinfo(&watched_, nullptr); signal > 0 && signal != SIGCHLD)
      return {0, signal};
  }
}

}  // namespace weft::cli
