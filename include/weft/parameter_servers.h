#pragma once

// Variables that live on the tasks of /job:ps. See docs/distributed.md.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "weft/weights.h"

#pragma GCC visibility push(default)
namespace weft {

// Spreads the variables that have no task yet over `servers` parameter servers, so that each holds
// about as many bytes. A variable's initialiser, and its optimiser's state and arithmetic, go with
// it. Call it once the graph has all its variables, before making a session.
void place_on_parameter_servers(const Graph& graph, int servers);

// A table too large for one task: its rows are divided into equal runs, each a variable.
class ShardedVariable {
 public:
  // `initializer` is called for each shard, with that shard's shape.
  ShardedVariable(Graph graph, std::string_view name, const Shape& shape, int shards,
                  const Initializer& initializer, VariableOptions options = {},
                  Location where = here());

  // The rows at `indices`. Only those rows leave their tasks, and the gradient is as sparse.
  Value gather(const Value& indices, Location where = here()) const;
  const Variables& shards() const { return shards_; }

 private:
  Variables shards_;
  std::int64_t rows_per_shard_ = 0;
};

// Like Checkpoints, and in the same format, but each task writes and reads its own variables. A
// sharded variable is stored under its own name, and can be restored into any number of shards.
// The client and the tasks must all see `folder`, and the session must be allowed to write there.
class ShardedCheckpoints {
 public:
  // Adds ops to the graph for the variables that it has now.
  ShardedCheckpoints(Graph graph, const std::filesystem::path& folder,
                     CheckpointOptions options = {});

  // Throws ALREADY_EXISTS if that step is saved already. If it fails, no checkpoint is harmed.
  std::filesystem::path save(Session session, std::int64_t step) const;
  std::optional<std::int64_t> restore_latest(Session session) const;

 private:
  struct Restore {
    Effect effect;
    Variables variables;
    Value keys, slices;
  };

  Checkpoints list_;
  CheckpointOptions options_;
  Value prefix_;
  // One of each for every task with variables.
  Effects saves_;
  std::vector<Restore> restores_;
};

}  // namespace weft
#pragma GCC visibility pop
