#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>

#include "cli/arguments.h"

namespace weft::cli {

// This process's children, and the orphans that they leave. None outlives it. There may be only
// one, in a process with one thread.
class Children {
 public:
  // An empty value removes the variable.
  using Variables = std::map<std::string, std::string>;
  struct Event {
    // The child that ended, and its status as a shell gives it; or 0, and a signal to this process.
    pid_t child;
    int status;
  };

  Children();
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  // Sends SIGTERM, and SIGKILL to what is left after a while.
  ~Children();

  // With an `output` descriptor, it runs in the background, where the terminal's signals do not go.
  pid_t start(Names command, const Variables& variables, int output = -1);
  Event wait();

 private:
  sigset_t watched_;
  sigset_t original_;
};

}  // namespace weft::cli
