#pragma once

// Runs the source of generated CUDA kernels on the host, with their blocks, threads, shared memory,
// barriers and shuffles. Thread-safe.

#include <span>
#include <vector>

#include "devices/gpu/codegen/launch.h"

namespace weft::testing {

// Lasts as long as the process.
struct HostKernel;

// Compiles, with the host's compiler, those that are new. Starting the compiler is what costs, and
// what all threads ask for while it is busy goes into one compilation: so call this with no lock
// held, and from many threads.
std::vector<const HostKernel*> load_host_kernels(std::span<const gpu::KernelSource> kernels);

// The size of the kernel's one parameter.
std::size_t parameter_bytes(const gpu::KernelSource& kernel);

// Returns when the kernel has ended. The addresses in `parameter` must be ones that the host can
// use. Throws INTERNAL for a misaligned vector, or a barrier or shuffle that some thread misses.
void run_host_kernel(const HostKernel& kernel, unsigned blocks, unsigned threads,
                     const void* parameter);

// All that have been loaded so far.
std::vector<gpu::KernelSource> loaded_host_kernels();

}  // namespace weft::testing
