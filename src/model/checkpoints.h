#pragma once

// The parts of `Checkpoints` that other writers of its folders share.

#include "formats/checkpoint/checkpoint.h"
#include "weft/weights.h"

namespace weft {

// What a checkpoint holds beside variables: how often each random op has run, the contents of
// mutable tables and queues, and which layer is which.
NamedTensors other_state_of(const Session& session);
// Reads all of that. Nothing changes until the result is called.
std::function<void()> read_other_state(const Session& session, const CheckpointReader& checkpoint);

}  // namespace weft
