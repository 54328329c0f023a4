#include "distributed/step_stages.h"

#include <optional>

namespace weft {

using Stage = WaitingSteps::Stage;

void StepStages::add(int task, const proto::HoldSteps& reply) {
  for (const proto::HoldSteps::Step& given : reply.steps()) {
    const auto found = steps_.find(given.number());
    if (found == steps_.end()) continue;
    Part& part = found->second[task];
    part.stage = static_cast<Stage>(given.stage());
    part.is_idle = given.is_idle();
  }
}

WaitingSteps::Reports StepStages::reports() const {
  WaitingSteps::Reports reports;
  for (const auto& [step, parts] : steps_) {
    std::optional<Stage> stage;
    bool is_idle = true;
    for (const auto& [task, part] : parts) {
      if (part.uses_variables) stage = !stage || stage == part.stage ? part.stage : Stage::halfway;
      is_idle &= part.is_idle;
    }
    reports.push_back({step, stage.value_or(Stage::after), is_idle});
  }
  return reports;
}

}  // namespace weft
