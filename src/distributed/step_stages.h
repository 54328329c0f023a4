#pragma once

#include <map>

#include "distributed/wire.h"
#include "runtime/environment/waiting_steps.h"

namespace weft {

// Tells how far each step is with its variables, from what the tasks say of their parts.
class StepStages {
 public:
  void expect(std::uint64_t step, int task, bool uses_variables) {
    steps_[step][task] = {uses_variables};
  }
  // A part that the task does not mention has ended.
  void add(int task, const proto::HoldSteps& reply);
  WaitingSteps::Reports reports() const;

 private:
  struct Part {
    bool uses_variables = false;
    WaitingSteps::Stage stage = WaitingSteps::Stage::after;
    bool is_idle = true;
  };

  std::map<std::uint64_t, std::map<int, Part>> steps_;
};

}  // namespace weft
