#include <charconv>

#include "core/text.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/state_file.h"
#include "weft/weights.h"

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

}  // namespace

Checkpoints::Checkpoints(fs::path folder, CheckpointOptions options)
    : folder_(std::move(folder)), options_(options) {
  require(options.keep >= 0, "keep must not be negative, got ", options.keep);
}

fs::path Checkpoints::save(Session session, std::int64_t step) const {
  std::vector<std::int64_t> all = steps();
  std::erase(all, step);
  all.push_back(step);
  const std::span<const std::int64_t> kept = std::span(all).last(
      options_.keep == 0 ? all.size() : std::min<std::size_t>(options_.keep, all.size()));
  std::vector<std::string> names;
  for (const std::int64_t other : kept) names.push_back(name_for(other));

  // In this order, the list never names a checkpoint that is not whole.
  save_weights(std::move(session), prefix(step));
  write_checkpoint_names(folder_, names);
  for (std::size_t i = 0; i < all.size() - kept.size(); ++i) remove_bundle(prefix(all[i]));
  return prefix(step);
}

std::optional<std::int64_t> Checkpoints::restore_latest(Session session) const {
  const std::vector<std::int64_t> all = steps();
  if (all.empty()) return std::nullopt;
  restore_weights(std::move(session), prefix(all.back()));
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
