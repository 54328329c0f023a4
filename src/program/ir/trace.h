#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "program/ir/program.h"

namespace weft {

std::string name_of(const Primitive& primitive);

// What an instruction does, for a profile.
struct Work {
  Work(const Program& program, const Instruction& instruction);
  Work(std::string work_name = {}) : name(std::move(work_name)) {}

  std::string name;
  // As the plain algorithm would count them.
  double flops = 0;
  double bytes = 0;
  int origin = 0;
};

struct TraceEvent {
  Work work;
  std::chrono::steady_clock::time_point start, end;
};

// While a step is being profiled, where the launches of its thread record their instructions.
inline thread_local std::vector<TraceEvent>* current_trace = nullptr;

}  // namespace weft
