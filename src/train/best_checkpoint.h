#pragma once

#include <cmath>

#include "weft/fit.h"

namespace weft::train {

// The best checkpoint so far. Its score lies beside it, for a run that resumes.
class BestCheckpoint {
 public:
  BestCheckpoint(const std::filesystem::path& run_folder, KeepBest options)
      : options_(std::move(options)), checkpoints_(run_folder / "best", {.keep = 1}) {}

  void offer(const Session& session, std::int64_t step, const Scores& scores) const {
    const double score = scores.at(options_.metric);
    if (std::isnan(score)) return;
    const std::vector<std::int64_t> kept = checkpoints_.steps();
    if (!kept.empty() && std::filesystem::exists(score_file(kept.back()))) {
      const NamedTensors old = read_weights(score_file(kept.back()));
      if (const auto found = old.find(options_.metric); found != old.end()) {
        const auto best = found->second.item<double>();
        if (options_.higher_is_better ? score <= best : score >= best) return;
      }
    }
    write_weights(score_file(step), {{options_.metric, Tensor::scalar(score)}});
    checkpoints_.save(session, step);
    std::error_code ignored;
    if (!kept.empty() && kept.back() != step)
      std::filesystem::remove(score_file(kept.back()), ignored);
  }

 private:
  std::filesystem::path score_file(std::int64_t step) const {
    return checkpoints_.prefix(step) += ".score.npz";
  }

  KeepBest options_;
  Checkpoints checkpoints_;
};

}  // namespace weft::train
