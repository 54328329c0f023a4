#pragma once

// From kernels' source to binaries, by NVRTC, which is loaded on first use. Thread-safe.

#include <span>
#include <string>
#include <vector>

#include "devices/gpu/codegen/launch.h"

namespace weft::gpu {

// Such as "13.0". Throws UNAVAILABLE, with the reason, if NVRTC cannot be loaded.
std::string nvrtc_version();

// One translation unit that defines all the kernels, whose names must differ.
std::string module_source(std::span<const KernelSource> kernels);

enum class Effort { full, least };

// What NVRTC is given beside the source.
std::vector<std::string> compiler_options(int architecture, Effort effort);

// An image for cuModuleLoadData. `architecture` is a compute capability, such as 90 for 9.0.
// For a GPU newer than NVRTC, the image is PTX, which the driver finishes.
std::string compile_module(const std::string& source, int architecture,
                           Effort effort = Effort::full);

// An image for each kernel: from the disk cache, or else compiled, several at once, and cached.
// The cache is $WEFT_CACHE_DIR, $XDG_CACHE_HOME/weft or ~/.cache/weft. It may be missing,
// read-only or damaged.
std::vector<std::string> compile_kernels(std::span<const KernelSource> kernels, int architecture);

}  // namespace weft::gpu
