#include "model/checkpoint_folder.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <set>
#include <span>

#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/state_file.h"
#include "formats/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;
using Steps = std::vector<std::int64_t>;

// As tf.train.CheckpointManager has it.
constexpr std::string_view stem = "ckpt-";
// While a save lasts, this file names the checkpoints that it adds and deletes, one on each line.
constexpr char journal_name[] = ".weft-saving";
// Where all are kept, the list has only the last few, so that each save costs the same.
constexpr std::size_t max_listed_of_all = 32;

std::string name_for(std::int64_t step) { return cat(stem, step); }

std::optional<std::int64_t> step_in(const std::string& name) {
  std::int64_t step = 0;
  std::from_chars(name.data() + std::min(stem.size(), name.size()), name.data() + name.size(),
                  step);
  return name == name_for(step) ? std::optional(step) : std::nullopt;
}

void clear_killed_save(const fs::path& folder, const Steps& listed) {
  std::ifstream journal(folder / journal_name);
  if (!journal) return;
  std::set<std::int64_t> unfinished;
  // A line without its end may be the start of another name.
  for (std::string name; std::getline(journal, name) && !journal.eof();) {
    if (const auto step = step_in(name); step && std::ranges::count(listed, *step) == 0)
      unfinished.insert(*step);
  }
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    const bool is_part =
        file.extension() == ".index" || file.extension().native().starts_with(".data-");
    if (const auto step = step_in(file.stem()); is_part && step && unfinished.contains(*step))
      fs::remove(file, ignored);
  }
  remove_abandoned_files(folder);
}

}  // namespace

fs::path checkpoint_prefix(const fs::path& folder, std::int64_t step) {
  return folder / name_for(step);
}

Steps listed_steps(const fs::path& folder) {
  Steps steps;
  for (const std::string& name : read_checkpoint_names(folder)) {
    const std::optional<std::int64_t> step = step_in(name);
    if (!step) {
      fail(Code::failed_precondition, "the folder ", quote(folder.native()),
           " holds another program's checkpoint ", quote(name),
           "; read that with restore_weights, and save to a new folder");
    }
    steps.push_back(*step);
  }
  return steps;
}

Steps known_steps(const fs::path& folder) {
  const Steps listed = listed_steps(folder);
  std::set<std::int64_t> unlisted;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (const auto step = step_in(file.stem()); step && file.extension() == ".index")
      unlisted.insert(*step);
  }
  for (const std::int64_t step : listed) unlisted.erase(step);
  Steps steps(unlisted.begin(), unlisted.end());
  steps.insert(steps.end(), listed.begin(), listed.end());
  return steps;
}

std::optional<Error> damage_to(const fs::path& prefix) {
  try {
    CheckpointReader(prefix).verify();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::data_loss && error.code() != Code::not_found) throw;
    return error;
  }
}

std::optional<std::int64_t> use_latest_whole(const fs::path& folder, const CheckpointUser& use) {
  const FolderLock lock(folder, true);
  Steps all = known_steps(folder);
  std::ranges::reverse(all);
  std::optional<Error> first_damage;
  for (const std::int64_t step : all) {
    const fs::path prefix = checkpoint_prefix(folder, step);
    const std::optional<Error> damage = damage_to(prefix);
    if (!first_damage) first_damage = damage;
    if (damage) continue;
    use(prefix, CheckpointReader(prefix));
    return step;
  }
  if (!first_damage) return std::nullopt;
  fail(Code::data_loss, "no checkpoint in ", quote(folder.native()),
       " is whole; to start again, empty the folder. The latest: ", first_damage->message());
}

void add_checkpoint(const fs::path& folder, std::int64_t step, int keep,
                    const std::function<void()>& write) {
  if (!folder.empty()) create_folder(folder);
  const FolderLock lock(folder, false);
  Steps listed = listed_steps(folder);
  clear_killed_save(folder.empty() ? "." : folder, listed);

  std::erase(listed, step);
  listed.push_back(step);
  const std::span<const std::int64_t> all(listed);
  const auto kept = all.last(std::min(keep == 0 ? max_listed_of_all : keep, all.size()));
  const auto expired = all.first(keep == 0 ? 0 : all.size() - kept.size());
  std::string journal = name_for(step) + '\n';
  for (const std::int64_t old : expired) journal += name_for(old) + '\n';
  std::ofstream(folder / journal_name) << journal;

  // In this order, the list never names a checkpoint that is not whole.
  write();
  std::vector<std::string> names;
  for (const std::int64_t other : kept) names.push_back(name_for(other));
  write_checkpoint_names(folder, names);
  for (const std::int64_t old : expired) remove_bundle(checkpoint_prefix(folder, old));
  std::error_code ignored;
  fs::remove(folder / journal_name, ignored);
}

}  // namespace weft
