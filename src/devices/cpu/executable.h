#pragma once

#include "devices/cpu/workspace_pool.h"
#include "program/ir/device.h"

namespace weft::cpu {

// The pool must outlive what these give.
std::unique_ptr<Executable> make_executable(const Program& program, WorkspacePool& pool,
                                            int threads);
std::unique_ptr<Executable> make_executable(Linking linking, WorkspacePool& pool, int threads);

}  // namespace weft::cpu
