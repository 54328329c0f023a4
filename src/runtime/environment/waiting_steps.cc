#include "runtime/environment/waiting_steps.h"

#include "core/interruption.h"

namespace weft {

WaitingSteps::Progress::Progress(WaitingSteps& all, std::uint64_t step) : all_(all), step_(step) {
  const std::lock_guard lock(all.mutex_);
  all.running_.push_back(this);
}

WaitingSteps::Progress::~Progress() {
  const std::lock_guard lock(all_.mutex_);
  std::erase(all_.running_, this);
}

void WaitingSteps::Progress::begin() {
  if (stage_ != Stage::before) return;
  std::unique_lock lock(all_.mutex_);
  while (all_.holds_) {
    all_.released_.wait_for(lock, Interruption::polling_period);
    Interruption::check();
  }
  stage_ = Stage::halfway;
}

WaitingSteps::Reports WaitingSteps::hold(bool holds) {
  const std::lock_guard lock(mutex_);
  holds_ = holds;
  released_.notify_all();
  Reports reports;
  for (const Progress* one : running_) reports.push_back({one->step_, one->stage_, one->is_idle_});
  return reports;
}

}  // namespace weft
