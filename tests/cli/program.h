#pragma once

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "support/graph_text.h"
#include "support/scratch_folder.h"
#include "weft/tensor_io.h"

namespace weft::test {

using Catch::Contains;
using Floats = std::vector<float>;
using Words = std::vector<std::string>;

// A program or a plug-in that was built beside this one.
inline std::string built(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

// A fixture that runs the weft program as a user would, on files in a folder of its own.
class Program {
 protected:
  // What it prints. It must succeed.
  std::string weft(const Words& arguments) {
    const int status = exit_status(arguments);
    INFO(messages());
    REQUIRE(status == 0);
    return read_file(folder / "stdout");
  }

  // What it says is wrong. It must exit with 1.
  std::string failure(const Words& arguments) {
    REQUIRE(exit_status(arguments) == 1);
    return messages();
  }

  // What the last run wrote to standard error.
  std::string messages() const { return read_file(folder / "stderr"); }

  // The value of an --input flag.
  std::string feed(std::string_view name, const Tensor& tensor) {
    const std::string path = folder / cat("feed=", feeds_++, ".npy");
    write_npy(tensor, path);
    return cat(name, '=', path);
  }
  std::string feed(std::string_view name, const Floats& values) {
    return feed(name, Tensor::of(values));
  }

  Floats floats_in(const std::string& file) const {
    const Tensor tensor = read_npy(folder / file);
    return {tensor.data<float>().begin(), tensor.data<float>().end()};
  }

  // y = x * [2, 3], and z = log(y).
  std::string scaling_graph() const {
    return folder.write(
        "scaling.pbtxt",
        placeholder_text("x") +
            const_text("scale", "tensor_shape { dim { size: 2 } } float_val: [2, 3]") +
            node_text("y", "Mul", {"x", "scale"}) + node_text("z", "Log", {"y"}));
  }

  // "init" sets the variable "total" to 10, "add" adds the scalar "x" to it, and y = total * x.
  std::string counter_graph() const {
    const std::string type = attr_text("dtype", "type: DT_FLOAT");
    return folder.write(
        "counter.pbtxt",
        placeholder_text("x") + const_text("ten", "float_val: 10") +
            node_text("total", "VarHandleOp", {}, type + attr_text("shape", "shape {}")) +
            node_text("init", "AssignVariableOp", {"total", "ten"}, type) +
            node_text("add", "AssignAddVariableOp", {"total", "x"}, type) +
            node_text("read", "ReadVariableOp", {"total"}, type) +
            node_text("y", "Mul", {"read", "x"}));
  }

  const ScratchFolder folder;

 private:
  int exit_status(Words arguments) const {
    arguments.insert(arguments.begin(), built("weft"));
    std::vector<char*> argv;
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    const int mode = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder / "stdout").c_str(), mode,
                                     0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder / "stderr").c_str(), mode,
                                     0600);
    pid_t child = 0;
    const int error = posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    REQUIRE(error == 0);

    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(WIFEXITED(status));
    return WEXITSTATUS(status);
  }

  int feeds_ = 0;
};

// A figure from what `bench --json` prints.
inline double figure(const std::string& json, std::string_view key) {
  const std::size_t position = json.find(cat('"', key, "\": "));
  REQUIRE(position != std::string::npos);
  return std::stod(json.substr(position + key.size() + 4));
}

}  // namespace weft::test
