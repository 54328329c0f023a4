// A program of its own, since it stands in for the process's allocator and its calls to the disk.

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "formats/checkpoint/checkpoint.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace {

enum class Fault { none, kill, full_disk, no_memory };

// Set only in a child process. The fault strikes after so many chances.
Fault fault = Fault::none;
long chances_left = 0;

bool strikes(Fault kind) { return fault == kind && chances_left-- == 0; }

template <class... Arguments>
long on_disk(long call, Arguments... arguments) {
  if (strikes(Fault::kill)) raise(SIGKILL);
  if (!strikes(Fault::full_disk)) return syscall(call, arguments...);
  errno = ENOSPC;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
ssize_t write(int file, const void* bytes, size_t count) {
  return on_disk(SYS_write, file, bytes, count);
}
int fsync(int) { return static_cast<int>(on_disk(SYS_getpid)) < 0 ? -1 : 0; }
int rename(const char* from, const char* to) noexcept {
  return static_cast<int>(on_disk(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}
int link(const char* from, const char* to) noexcept {
  return static_cast<int>(on_disk(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#ifndef WEFT_SANITIZED
void* operator new(std::size_t bytes) {
  void* const memory = strikes(Fault::no_memory) ? nullptr : std::malloc(bytes);
  if (!memory) throw std::bad_alloc();
  return memory;
}
#endif

namespace weft {
namespace {

namespace fs = std::filesystem;

// Two variables that always have the same value.
struct Pair {
  explicit Pair(float value)
      : a(graph.variable("a", {3}, init::constant(value))),
        b(graph.variable("b", {3}, init::constant(value))),
        step(static_cast<int>(value)) {
    get_variables(session);
  }

  Graph graph;
  Variable a, b;
  int step;
  Signature signature{.outputs = {{"sum", a + b}}};
  Session session{graph, {.threads = 1, .device = "cpu"}};
};

struct Format {
  const char* name;
  void (*save)(Pair& pair, const fs::path& path);
  NamedTensors (*load)(const fs::path& path) = read_weights;
};

void save_variables(Pair& pair, const fs::path& path) { save_weights(pair.session, path); }

// As TensorFlow's savers do.
void save_in_shards(Pair& pair, const fs::path& path) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : get_variables(pair.session))
    write_weights(parts.emplace_back(path.native() + "_" + name), {{name, value}});
  merge_bundles(parts, path, any_file);
}

const Format formats[] = {
    {"bundle", save_variables},
    {"weights.safetensors", save_variables},
    {"weights.npz", save_variables},
    {"merged", save_in_shards},
    {"model", [](Pair& pair, const fs::path& path) { pair.session.save(path, pair.signature); },
     [](const fs::path& path) {
       return get_variables(Model(path, {.session = {.threads = 1}}).session());
     }},
    {"run",
     [](Pair& pair, const fs::path& path) {
       Checkpoints(path, {.keep = 1}).save(pair.session, pair.step);
     },
     [](const fs::path& path) {
       const Pair blank(0);
       Checkpoints(path).restore_latest(blank.session);
       return get_variables(blank.session);
     }},
};

enum Outcome { saved_in_spite_of_it = 10, failed, not_struck };

// Gives the status of the process that tried.
int save_with_fault(const Format& format, Pair& pair, const fs::path& path, Fault kind,
                    long chances) {
  const pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGSEGV, SIG_DFL);
    chances_left = chances;
    fault = kind;
    try {
      format.save(pair, path);
    } catch (const std::exception&) {
      _exit(failed);
    }
    _exit(chances_left < 0 ? saved_in_spite_of_it : not_struck);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST_CASE("a fault at any point of a save leaves the old or the new values") {
  const Format format = GENERATE(from_range(std::begin(formats), std::end(formats)));
#ifdef WEFT_SANITIZED
  const Fault kind = GENERATE(Fault::kill, Fault::full_disk);
#else
  const Fault kind = GENERATE(Fault::kill, Fault::full_disk, Fault::no_memory);
#endif
  Pair old_pair(1), new_pair(2);
  const test::ScratchFolder folder;
  const fs::path path = folder / format.name;
  long chances = 0;
  for (int status = 0; status != not_struck; chances += 1 + chances / 200) {
    CAPTURE(format.name, kind, chances);
    // This also shows that what a fault leaves behind is no obstacle.
    format.save(old_pair, path);
    status = save_with_fault(format, new_pair, path, kind, chances);
    // Some of the libraries cannot survive a small allocation's failure.
    REQUIRE((status >= saved_in_spite_of_it || (kind != Fault::full_disk && status < 0)));

    const NamedTensors values = format.load(path);
    const float value = values.at("a").data<float>()[0];
    CHECK(values.at("b").data<float>()[2] == value);
    CHECK((value == 2 || (value == 1 && (status == failed || status < 0))));
  }
  CHECK(chances > 1);
}

}  // namespace
}  // namespace weft
