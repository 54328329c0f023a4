#include <algorithm>
#include <map>
#include <random>

#include "distributed/training/sharding.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/files.h"
#include "graph/build/builder.h"
#include "model/checkpoint_folder.h"
#include "model/checkpoints.h"
#include "model/hints.h"
#include "runtime/session/session_state.h"
#include "weft/parameter_servers.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// Holds a folder for each attempt to save, so that a task that is late cannot spoil the next one.
constexpr char unfinished[] = "unfinished";

// The variables of one task.
struct Part {
  Variables variables;
  std::vector<std::string> keys;
  std::vector<std::string> slices;
  std::vector<DType> dtypes;
};

const Node& handle_of(const Variable& variable) {
  return *GraphAccess::output(variable.handle()).node;
}

using Shards = std::map<std::string, Variable>;

// For state with one element for each row: "7 2 4,3:-" becomes "7 4,3".
std::string first_axis_of(const std::string& slice) {
  const std::size_t extents = slice.rfind(' ');
  return slice.substr(0, slice.find(' ')) + slice.substr(extents, slice.find(':') - extents);
}

// The key and the slice of a shard, or of an optimiser's state for one, which is called such as
// "adam/table/part_0/m". Any other variable has its own name.
std::pair<std::string, std::string> place_of(const Variable& variable, const Shards& shards) {
  const std::string name = variable.name(), path = cat('/', name, '/');
  for (const auto& [shard_name, shard] : shards) {
    const std::size_t start = path.find(cat('/', shard_name, '/'));
    const bool is_alike = shard.shape() == variable.shape();
    if (start == std::string::npos || (!is_alike && variable.shape() != Shape{shard.shape()[0]}))
      continue;
    if (name != shard_name && (variable.trainable() || shards.contains(name))) continue;
    const std::string& whole = *hint_of(handle_of(shard), whole_name_hint);
    const std::string& slice = *hint_of(handle_of(shard), slice_hint);
    return {std::string(name).replace(start, shard_name.size(), whole),
            is_alike ? slice : first_axis_of(slice)};
  }
  return {name, ""};
}

std::map<std::string, Part> parts_by_task(const Graph& graph) {
  Shards shards;
  for (const Variable& variable : graph.variables()) {
    const Node& handle = handle_of(variable);
    if (hint_of(handle, whole_name_hint) && hint_of(handle, slice_hint))
      shards[variable.name()] = variable;
  }
  std::map<std::string, Part> parts;
  for (const Variable& variable : graph.variables()) {
    const auto [key, slice] = place_of(variable, shards);
    Part& part = parts[task_of(handle_of(variable))];
    part.variables.push_back(variable);
    part.keys.push_back(key);
    part.slices.push_back(slice);
    part.dtypes.push_back(variable.dtype());
  }
  return parts;
}

}  // namespace

ShardedCheckpoints::ShardedCheckpoints(Graph graph, const fs::path& folder,
                                       CheckpointOptions options)
    : list_(fs::absolute(folder), options), options_(options) {
  const auto scope = graph.scope("sharded_checkpoints");
  prefix_ = graph.input("prefix", DType::string, {});
  for (const auto& [task, part] : parts_by_task(graph)) {
    const auto on = graph.device(task);
    const Value keys = graph.constant(Tensor::of(part.keys));
    const Value slices = graph.constant(Tensor::of(part.slices));
    const Value number = graph.constant(Tensor::scalar(cat(saves_.size())));
    Values inputs{apply("StringJoin", {prefix_, number})[0], keys, slices};
    for (const Variable& variable : part.variables) inputs.push_back(variable.read());
    saves_.push_back(graph.effect("SaveV2", inputs));

    const Values values = apply("RestoreV2", {prefix_, keys, slices}, {{"dtypes", part.dtypes}});
    Effects assignments;
    for (std::size_t i = 0; i < values.size(); ++i)
      assignments.push_back(part.variables[i].assign(values[i]));
    restores_.push_back({group(assignments), part.variables, keys, slices});
  }
}

fs::path ShardedCheckpoints::save(Session session, std::int64_t step) const {
  const fs::path prefix = list_.prefix(step), scratch = prefix.parent_path() / unfinished;
  if (std::ranges::count(listed_steps(prefix.parent_path()), step) > 0 && !damage_to(prefix))
    fail(Code::already_exists, "the checkpoint ", quote(prefix.native()), " exists");
  add_checkpoint(prefix.parent_path(), step, options_.keep, [&] {
    const fs::path attempt = scratch / cat(std::random_device()());
    create_folder(attempt);
    const std::string stem = attempt / "part-";
    NamedTensors rest;
    {
      const auto pause = between_steps(session);
      session.run({.feeds = {{prefix_, Tensor::scalar(stem)}}, .effects = saves_});
      rest = other_state_of(session);
    }

    std::vector<std::string> parts;
    for (std::size_t i = 0; i < saves_.size(); ++i) parts.push_back(cat(stem, i));
    if (!rest.empty()) write_weights(parts.emplace_back(stem + "client"), rest);
    merge_bundles(parts, prefix, any_file);
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
  });
  return prefix;
}

std::optional<std::int64_t> ShardedCheckpoints::restore_latest(Session session) const {
  const auto restore = [&](const fs::path& prefix, const CheckpointReader& checkpoint) {
    const std::function<void()> restore_the_rest = read_other_state(session, checkpoint);
    RunSpec restoring{.feeds = {{prefix_, Tensor::scalar(prefix.string())}}};
    for (const auto& [effect, variables, keys, slices] : restores_) {
      const Tensor stored_keys = constant_value(GraphAccess::output(keys))->clone();
      const Tensor stored_slices = constant_value(GraphAccess::output(slices))->clone();
      for (std::size_t i = 0; i < variables.size(); ++i) {
        // Format 1.0 has an optimiser's state for each shard apart, under its own name.
        if (!checkpoint.tensors().contains(variables[i].name())) continue;
        stored_keys.data<std::string>()[i] = variables[i].name();
        stored_slices.data<std::string>()[i].clear();
      }
      restoring.feeds.emplace_back(keys, stored_keys);
      restoring.feeds.emplace_back(slices, stored_slices);
      restoring.effects.push_back(effect);
    }
    const auto pause = between_steps(session);
    session.run(restoring);
    restore_the_rest();
  };
  return use_latest_whole(list_.prefix(0).parent_path(), restore);
}

}  // namespace weft
