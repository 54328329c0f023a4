#pragma once

#include "devices/gpu/gpu.h"
#include "devices/gpu/schedule.h"
#include "program/ir/device.h"

namespace weft::gpu {

// `constants` are the schedule's, on the GPU.
std::unique_ptr<Executable> make_executable(const Program& program, Schedule schedule,
                                            std::vector<std::shared_ptr<const GpuBuffer>> constants,
                                            std::shared_ptr<Gpu> gpu);

}  // namespace weft::gpu
