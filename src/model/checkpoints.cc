#include "model/checkpoints.h"

#include <algorithm>
#include <charconv>

#include "core/dtypes.h"
#include "formats/files.h"
#include "graph/build/builder.h"
#include "model/checkpoint_folder.h"
#include "model/excerpt.h"
#include "model/hints.h"
#include "model/namesakes.h"
#include "model/weight_sources.h"
#include "runtime/environment/environment.h"
#include "runtime/session/session_access.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// After a table's name, as TensorFlow's savers have it. A queue's two tensors go the same way.
constexpr char keys_suffix[] = "-keys", values_suffix[] = "-values";

// Their handles, by name.
NamedTensors tables_and_queues(const Session& session) {
  NamedTensors tables;
  for (Node* node : all_nodes(GraphAccess::state(session.graph()).main)) {
    if (!node->defect &&
        (node->op_name.starts_with("Mutable") || node->op_name.ends_with("QueueV2")) &&
        node->op->def.purity == Purity::names_resource)
      tables[resource_name(*node)] = handles_of(session, {&node, 1})[0];
  }
  return tables;
}

// Each string is a count, a space and a node's name.
Environment::RunCounts read_run_counts(const CheckpointReader& checkpoint) {
  Environment::RunCounts counts;
  if (!checkpoint.tensors().contains(run_counts_key)) return counts;
  const Tensor lines = checkpoint.read(run_counts_key);
  for (const std::string& line : lines.data<std::string>()) {
    std::from_chars(line.data(), line.data() + line.size(),
                    counts[line.substr(line.find(' ') + 1)]);
  }
  return counts;
}

// It is read twice, so that damage changes nothing, and yet no variable is in memory twice.
void restore(const Session& session, const fs::path& prefix, const CheckpointReader& checkpoint) {
  const std::function<void()> restore_the_rest = read_other_state(session, checkpoint);
  std::vector<Node*> nodes;
  std::vector<std::string> keys;
  RestoreReport report;
  for (const VariableRecord& record : GraphAccess::state(session.graph()).variables) {
    const auto stored = checkpoint.tensors().find(record.name);
    if (stored != checkpoint.tensors().end()) {
      naming_file(prefix, [&] {
        require_fit(*record.handle, record.name, {stored->second.dtype, stored->second.shape});
      });
      nodes.push_back(record.handle);
      keys.push_back(record.name);
    } else if (const Tensor value = snapshot_variables(handles_of(session, {&record.handle, 1}))[0];
               value && !is_handle(value.dtype())) {
      // A loaded graph may have variables that never get a value, and so are never saved.
      report.missing.push_back(record.name);
    }
  }
  if (!report.missing.empty()) {
    for (const auto& [key, stored] : checkpoint.tensors()) report.unused.push_back(key);
    refuse_missing(prefix, report);
  }
  const Tensors handles = handles_of(session, nodes);
  const auto pause = between_steps(session);
  store_variables(handles, [&](std::size_t i) { return checkpoint.read(keys[i]); });
  restore_the_rest();
}

}  // namespace

NamedTensors other_state_of(const Session& session) {
  NamedTensors state;
  note_namesakes(session.graph(), state);
  std::vector<std::string> lines;
  for (const auto& [node, count] : environment_of(session).run_counts())
    lines.push_back(cat(count, ' ', node));
  if (!lines.empty()) state[run_counts_key] = Tensor::of(lines);
  for (const auto& [name, table] : tables_and_queues(session)) {
    const Tensors entries = entries_behind(table);
    if (entries.empty()) continue;
    state[name + keys_suffix] = entries[0];
    state[name + values_suffix] = entries[1];
  }
  return state;
}

std::function<void()> read_other_state(const Session& session, const CheckpointReader& checkpoint) {
  if (checkpoint.tensors().contains(note_key)) {
    std::set<std::string> names;
    for (const Variable& variable : session.graph().variables()) names.insert(variable.name());
    require_unswapped(session.graph(), checkpoint.read(note_key), names);
  }
  std::vector<std::pair<Tensor, Tensors>> tables;
  for (const auto& [name, table] : tables_and_queues(session)) {
    if (!checkpoint.tensors().contains(name + keys_suffix)) continue;
    tables.push_back(
        {table, {checkpoint.read(name + keys_suffix), checkpoint.read(name + values_suffix)}});
  }
  return [session, tables, counts = read_run_counts(checkpoint)] {
    for (const auto& [table, entries] : tables) store_behind(table, entries);
    environment_of(session).set_run_counts(counts);
  };
}

Checkpoints::Checkpoints(fs::path folder, CheckpointOptions options)
    : folder_(std::move(folder)), options_(options) {
  require(options.keep >= 0, "keep must not be negative, got ", options.keep);
}

fs::path Checkpoints::save(Session session, std::int64_t step) const {
  NamedTensors state;
  {
    const auto pause = between_steps(session);
    state = snapshot_by_name(session);
    state.merge(other_state_of(session));
  }
  add_checkpoint(folder_, step, options_.keep, [&] { write_weights(prefix(step), state); });
  return prefix(step);
}

std::optional<std::int64_t> Checkpoints::restore_latest(Session session) const {
  return use_latest_whole(folder_, [&](const fs::path& found, const CheckpointReader& checkpoint) {
    restore(session, found, checkpoint);
  });
}

std::vector<std::int64_t> Checkpoints::steps() const {
  std::vector<std::int64_t> all = known_steps(folder_);
  std::erase_if(all, [&](std::int64_t step) {
    std::error_code ignored;
    return !fs::exists(prefix(step).native() + ".index", ignored);
  });
  return all;
}

fs::path Checkpoints::prefix(std::int64_t step) const { return checkpoint_prefix(folder_, step); }

}  // namespace weft
