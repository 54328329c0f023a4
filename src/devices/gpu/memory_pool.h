#pragma once

#include <optional>

#include "devices/gpu/stream.h"

namespace weft::gpu {

// Device memory in the compute stream's order: a block may be given back while work on it is still
// queued, and taken again at once for later work. The same requests get the same addresses, which
// is what lets a step replay its CUDA Graphs. Thread-safe.
class MemoryPool {
 public:
  struct Block {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    // Any other stream must follow this before it writes.
    Fence last_use;
  };
  // A copy's own stream would rather have a block that needs no waiting.
  enum class User { compute, copy };

  // A limit of 0 is none.
  MemoryPool(const Context& context, std::size_t limit) : context_(context), limit_(limit) {}
  MemoryPool(const MemoryPool&) = delete;
  ~MemoryPool() { close(); }

  // At a multiple of 256 bytes. Throws RESOURCE_EXHAUSTED.
  Block take(std::size_t bytes, User user);
  void give_back(Block block);
  // From now on, what is not in use goes back to the driver.
  void close();

  // The end of the compute stream's work. Whoever adds to it says so before giving blocks back.
  void set_last_work(Fence fence);
  Fence last_work() const;

 private:
  std::optional<Block> grow(std::size_t bytes);
  void release_idle_blocks();

  const Context& context_;
  const std::size_t limit_;
  mutable std::mutex mutex_;
  // By size, then address.
  std::map<std::pair<std::size_t, CUdeviceptr>, Fence> idle_;
  std::size_t held_bytes_ = 0;
  Fence last_work_;
  bool is_closed_ = false;
};

}  // namespace weft::gpu
