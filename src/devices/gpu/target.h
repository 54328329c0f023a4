#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::gpu {

// The GPU that kernels are for, and how they may round.
struct Target {
  std::int64_t multiprocessors = 132;
  // Those that take TF32.
  bool has_tensor_cores = true;
  bool allow_tf32 = false;
  bool allow_bf16 = false;
  // With about this many multiplications for each multiprocessor, a product goes to a library.
  double library_products = 2e6;
  // cuDNN counts a tensor's bytes in an `int`.
  std::size_t max_library_bytes = INT32_MAX;
  std::size_t max_score_bytes = 256 << 20;
};

}  // namespace weft::gpu
