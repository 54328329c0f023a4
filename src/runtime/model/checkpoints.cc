#include "runtime/model/checkpoints.h"

#include <algorithm>
#include <charconv>

#include "formats/files.h"
#include "graph/builder.h"
#include "runtime/environment.h"
#include "runtime/model/checkpoint_folder.h"
#include "runtime/model/excerpt.h"
#include "runtime/model/hints.h"
#include "runtime/model/session_state.h"
#include "runtime/session_access.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// After a table's name, as TensorFlow's savers have it.
constexpr char keys_suffix[] = "-keys", values_suffix[] = "-values";

// Their handles, by name.
NamedTensors mutable_tables(const Session& session) {
  NamedTensors tables;
  for (Node* node : all_nodes(GraphAccess::state(session.graph()).main)) {
    if (!node->defect && node->op_name.starts_with("Mutable") &&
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

// Throws DATA_LOSS if one of its files is missing or damaged, and then has changed nothing.
void restore(const Session& session, const fs::path& prefix) {
  bool lacks_a_variable = false;
  try {
    const CheckpointReader checkpoint(prefix);
    const std::function<void()> restore_the_rest = read_other_state(session, checkpoint);
    // A loaded graph may have variables that never get a value, and so are never saved.
    const NamedTensors initialized = snapshot_by_name(session);
    const auto key_of = [&](const std::string& name) -> std::optional<std::string> {
      if (checkpoint.tensors().contains(name)) return name;
      if (!initialized.contains(name)) return std::nullopt;
      lacks_a_variable = true;
      return name;
    };
    restore_weights(session, prefix, {.key_of = key_of});
    restore_the_rest();
  } catch (const Error& error) {
    if (error.code() != Code::not_found || lacks_a_variable) throw;
    throw Error(Code::data_loss, error.message());
  }
}

}  // namespace

NamedTensors other_state_of(const Session& session) {
  NamedTensors state;
  std::vector<std::string> lines;
  for (const auto& [node, count] : environment_of(session).run_counts())
    lines.push_back(cat(count, ' ', node));
  if (!lines.empty()) state[run_counts_key] = Tensor::of(lines);
  for (const auto& [name, table] : mutable_tables(session)) {
    const Tensors entries = entries_behind(table);
    if (entries.empty()) continue;
    state[name + keys_suffix] = entries[0];
    state[name + values_suffix] = entries[1];
  }
  return state;
}

std::function<void()> read_other_state(const Session& session, const CheckpointReader& checkpoint) {
  std::vector<std::pair<Tensor, Tensors>> tables;
  for (const auto& [name, table] : mutable_tables(session)) {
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
  NamedTensors state = snapshot_by_name(session);
  state.merge(other_state_of(session));
  add_checkpoint(folder_, step, options_.keep, [&] { write_weights(prefix(step), state); });
  return prefix(step);
}

std::optional<std::int64_t> Checkpoints::restore_latest(Session session) const {
  const FolderLock lock(folder_, true);
  std::vector<std::int64_t> all = known_steps(folder_);
  std::ranges::reverse(all);
  std::optional<Error> first_damage;
  for (const std::int64_t step : all) {
    try {
      restore(session, prefix(step));
      return step;
    } catch (const Error& error) {
      if (error.code() != Code::data_loss) throw;
      if (!first_damage) first_damage = error;
    }
  }
  if (!first_damage) return std::nullopt;
  fail(Code::data_loss, "no checkpoint in ", quote(folder_.native()),
       " is whole; to start again, empty the folder. The latest: ", first_damage->message());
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
