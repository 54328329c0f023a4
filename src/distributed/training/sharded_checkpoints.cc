#include <algorithm>
#include <map>
#include <random>

#include "distributed/training/sharding.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/files.h"
#include "graph/builder.h"
#include "runtime/model/checkpoint_folder.h"
#include "runtime/model/checkpoints.h"
#include "runtime/model/hints.h"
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

std::map<std::string, Part> parts_by_task(const Graph& graph) {
  std::map<std::string, Part> parts;
  for (const Variable& variable : graph.variables()) {
    const Node& handle = *GraphAccess::output(variable.handle()).node;
    const std::string *whole = hint_of(handle, whole_name_hint),
                      *slice = hint_of(handle, slice_hint);
    Part& part = parts[task_of(handle)];
    part.variables.push_back(variable);
    part.keys.push_back(whole ? *whole : variable.name());
    part.slices.push_back(slice ? *slice : "");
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
    restores_.push_back(group(assignments));
  }
}

fs::path ShardedCheckpoints::save(Session session, std::int64_t step) const {
  const fs::path prefix = list_.prefix(step), scratch = prefix.parent_path() / unfinished;
  if (std::ranges::count(listed_steps(prefix.parent_path()), step) > 0)
    fail(Code::already_exists, "the checkpoint ", quote(prefix.native()), " exists");
  add_checkpoint(prefix.parent_path(), step, options_.keep, [&] {
    const fs::path attempt = scratch / cat(std::random_device()());
    create_folder(attempt);
    const std::string stem = attempt / "part-";
    session.run({.feeds = {{prefix_, Tensor::scalar(stem)}}, .effects = saves_});

    std::vector<std::string> parts;
    for (std::size_t i = 0; i < saves_.size(); ++i) parts.push_back(cat(stem, i));
    if (const NamedTensors rest = other_state_of(session); !rest.empty())
      write_weights(parts.emplace_back(stem + "client"), rest);
    merge_bundles(parts, prefix, any_file);
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
  });
  return prefix;
}

std::optional<std::int64_t> ShardedCheckpoints::restore_latest(Session session) const {
  const std::vector<std::int64_t> steps = list_.steps();
  if (steps.empty()) return std::nullopt;
  const std::string prefix = list_.prefix(steps.back());
  session.run({.feeds = {{prefix_, Tensor::scalar(prefix)}}, .effects = restores_});
  read_other_state(session, CheckpointReader(prefix))();
  return steps.back();
}

}  // namespace weft
