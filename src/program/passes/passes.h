#pragma once

#include "program/ir/program.h"

namespace weft {

// The passes, in the order in which they run. Each takes time linear in the program.

// Drops the instructions, results and steps that no output, update or check needs.
void remove_dead_code(Program& program);
// Merges maps with those that they read, so that the values between them need no memory.
void fuse_maps(Program& program);
// Makes instructions write outputs and updates directly, and work in place, where that is safe.
// Then gives each temporary its place in the arena. The latest `slack_bytes` to be freed are not
// reused yet, so that instructions which follow each other closely do not share memory.
void plan_memory(Program& program, std::size_t slack_bytes = 0);

}  // namespace weft
