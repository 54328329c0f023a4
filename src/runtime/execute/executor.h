#pragma once

#include "runtime/plan/plan.h"

namespace weft {

// Runs a plan on the calling thread, each unit as soon as its inputs are there. An op that has to
// wait holds up only what depends on it. The first error, the deadline or a stop ends the step.
Tensors execute(const Plan& plan, Tensors arguments, Environment& environment,
                const RunOptions& options, WaitingSteps::Progress* progress = nullptr,
                Exchange* exchange = nullptr);

}  // namespace weft
