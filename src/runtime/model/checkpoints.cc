#include "runtime/model/checkpoints.h"

#include <charconv>

#include "core/text.h"
#include "formats/checkpoint/state_file.h"
#include "runtime/environment.h"
#include "runtime/model/hints.h"
#include "runtime/model/session_state.h"
#include "runtime/session_access.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// As tf.train.CheckpointManager has it.
constexpr std::string_view stem = "ckpt-";

std::string name_for(std::int64_t step) { return cat(stem, step); }

std::int64_t step_in(const std::string& name, const fs::path& folder) {
  std::int64_t step = 0;
  std::from_chars(name.data() + std::min(stem.size(), name.size()), name.data() + name.size(),
                  step);
  if (name != name_for(step)) {
    fail(Code::failed_precondition, "the folder ", quote(folder.native()),
         " holds another program's ", "checkpoint ", quote(name),
         "; read that with restore_weights, and save to a new folder");
  }
  return step;
}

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

}  // namespace

// Each string is a count, a space and a node's name.
Tensor run_counts_of(const Session& session) {
  std::vector<std::string> lines;
  for (const auto& [node, count] : environment_of(session).run_counts())
    lines.push_back(cat(count, ' ', node));
  return lines.empty() ? Tensor() : Tensor::of(lines);
}

void restore_run_counts(const Session& session, const CheckpointReader& checkpoint) {
  environment_of(session).set_run_counts(read_run_counts(checkpoint));
}

void list_checkpoint(const Checkpoints& checkpoints, std::int64_t step, int keep) {
  std::vector<std::int64_t> all = checkpoints.steps();
  std::erase(all, step);
  all.push_back(step);
  const std::span<const std::int64_t> kept =
      std::span(all).last(keep == 0 ? all.size() : std::min<std::size_t>(keep, all.size()));
  std::vector<std::string> names;
  for (const std::int64_t other : kept) names.push_back(name_for(other));
  write_checkpoint_names(checkpoints.prefix(step).parent_path(), names);
  for (std::size_t i = 0; i < all.size() - kept.size(); ++i)
    remove_bundle(checkpoints.prefix(all[i]));
}

Checkpoints::Checkpoints(fs::path folder, CheckpointOptions options)
    : folder_(std::move(folder)), options_(options) {
  require(options.keep >= 0, "keep must not be negative, got ", options.keep);
}

fs::path Checkpoints::save(Session session, std::int64_t step) const {
  // Refuses another program's folder before anything is written to it.
  steps();
  NamedTensors state = snapshot_by_name(session);
  if (const Tensor counts = run_counts_of(session)) state[run_counts_key] = counts;
  // In this order, the list never names a checkpoint that is not whole.
  write_weights(prefix(step), state);
  list_checkpoint(*this, step, options_.keep);
  return prefix(step);
}

std::optional<std::int64_t> Checkpoints::restore_latest(Session session) const {
  const std::vector<std::int64_t> all = steps();
  if (all.empty()) return std::nullopt;
  const CheckpointReader checkpoint(prefix(all.back()));
  const Environment::RunCounts counts = read_run_counts(checkpoint);
  // A loaded graph may have variables that never get a value, and so are never saved.
  const NamedTensors initialized = snapshot_by_name(session);
  const auto key_of = [&](const std::string& name) -> std::optional<std::string> {
    if (initialized.contains(name) || checkpoint.tensors().contains(name)) return name;
    return std::nullopt;
  };
  restore_weights(session, prefix(all.back()), {.key_of = key_of});
  environment_of(session).set_run_counts(counts);
  return all.back();
}

std::vector<std::int64_t> Checkpoints::steps() const {
  std::vector<std::int64_t> all;
  for (const std::string& name : read_checkpoint_names(folder_)) {
    const std::int64_t step = step_in(name, folder_);
    if (std::error_code ignored; fs::exists(prefix(step).native() + ".index", ignored))
      all.push_back(step);
  }
  return all;
}

fs::path Checkpoints::prefix(std::int64_t step) const { return folder_ / name_for(step); }

}  // namespace weft
