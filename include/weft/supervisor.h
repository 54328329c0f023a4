#pragma once

// Training that outlasts the loss of a task. See docs/distributed.md.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "weft/group.h"
#include "weft/weights.h"

#pragma GCC visibility push(default)
namespace weft {

struct SupervisorOptions {
  std::int64_t steps = 0;
  // For checkpoints. Training resumes from the last one there. Without it, any failure is thrown.
  std::filesystem::path folder;
  std::int64_t save_every = 1000;
  CheckpointOptions checkpoints;
  // Whether the tasks write the checkpoints, as ShardedCheckpoints does, and not this process.
  bool sharded = false;
  SessionOptions session;
  // If the graph has collectives. Rank 0 then saves and restores for all.
  std::optional<Group> group;
  // It gives up once failures have kept it from getting any further for this long.
  std::chrono::milliseconds patience = std::chrono::minutes(10);
  // Told of each failure that it is about to recover from.
  std::function<void(const Error& error)> on_failure;
  // Ends the training after the step at hand, with a checkpoint. In a group, rank 0's counts, and
  // takes up to 16 steps; either every rank has one, or none does.
  std::stop_token stop;
};

// Runs the step of that number. Steps since the last checkpoint run again after a failure, so its
// batch should follow from the number.
using TrainingStep = std::function<void(std::int64_t number)>;

// Runs steps 0 to `steps` - 1, and returns the session. After UNAVAILABLE or ABORTED it makes a new
// session, restores the last checkpoint and carries on; any other error is thrown.
// Every `save_every` steps and at the end, a variable that has become NaN or infinite is an error,
// and is not saved.
// `prepare` is called for each session, and must not add to the graph.
Session train_supervised(const Graph& graph, SupervisorOptions options,
                         const std::function<TrainingStep(Session& session)>& prepare);

}  // namespace weft
#pragma GCC visibility pop
