#pragma once

// The values of a session's variables, apart from its graph. A path that ends in .safetensors or
// .npz is a file of that kind; any other is the prefix of a TensorFlow checkpoint.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/session.h"
#include "weft/signature.h"

#pragma GCC visibility push(default)
namespace weft {

// These copy the values, and know variables by Variable::name().
Tensor get_variable(Session session, std::string_view name);
void set_variable(Session session, std::string_view name, const Tensor& value);
// Every variable that has a value, optimisers' included.
NamedTensors get_variables(Session session);

// `read_weights` also takes a SavedModel's folder. Writing replaces what was there atomically.
NamedTensors read_weights(const std::filesystem::path& path);
void write_weights(const std::filesystem::path& path, const NamedTensors& weights);

struct RestoreOptions {
  // The key that holds a variable's value, or none to leave it alone. By default, its own name.
  std::function<std::optional<std::string>(const std::string& variable)> key_of;
  // Whether a key that is not there is only reported, and not an error.
  bool allow_missing = false;
  // Whether numbers of another dtype are cast to the variable's.
  bool allow_cast = false;
  // For each of a variable's axes, which of the file's it is: {1, 0} transposes a matrix. Empty
  // leaves them as they are.
  std::function<Dims(const std::string& variable)> transpose;
};

struct RestoreReport {
  // Variables that were given a value.
  std::vector<std::string> restored;
  // Keys that a variable asked for in vain, and keys that none asked for.
  std::vector<std::string> missing;
  std::vector<std::string> unused;
};

// Writes what `get_variables` gives.
void save_weights(Session session, const std::filesystem::path& path);
// Only these, such as a module's or an adapter's.
void save_weights(Session session, const std::filesystem::path& path, const Variables& variables);
// Dtypes and shapes must match, once the options have had their say. If it throws, no variable has
// changed. All change at one instant, between the session's steps.
RestoreReport restore_weights(Session session, const std::filesystem::path& path,
                              const RestoreOptions& options = {});

struct CheckpointOptions {
  // How many of the most recent checkpoints stay. 0 keeps all.
  int keep = 5;
};

// A folder of numbered checkpoints, from which training resumes bit for bit.
// Savers to one folder take turns.
class Checkpoints {
 public:
  explicit Checkpoints(std::filesystem::path folder, CheckpointOptions options = {});

  // Saves every variable, mutable table and queue, then deletes the checkpoints that are too old.
  // Returns the new prefix.
  std::filesystem::path save(Session session, std::int64_t step) const;
  // Restores the last checkpoint that is whole, and gives its step; nothing if there is none. It
  // throws if all are damaged. Call it once the graph has all its variables, the optimiser's too.
  std::optional<std::int64_t> restore_latest(Session session) const;

  // The steps of the checkpoints that are there, the latest last.
  std::vector<std::int64_t> steps() const;
  std::filesystem::path prefix(std::int64_t step) const;

 private:
  std::filesystem::path folder_;
  CheckpointOptions options_;
};

}  // namespace weft
#pragma GCC visibility pop
