#pragma once

// The parts of `Checkpoints` that other writers of its folders share.

#include "formats/checkpoint/checkpoint.h"
#include "weft/weights.h"

namespace weft {

// Records a checkpoint that is whole as the latest, and deletes those that are then too old.
void list_checkpoint(const Checkpoints& checkpoints, std::int64_t step, int keep);

// How often each random op has run, to be saved under `run_counts_key`. No tensor if none has.
Tensor run_counts_of(const Session& session);
void restore_run_counts(const Session& session, const CheckpointReader& checkpoint);

}  // namespace weft
