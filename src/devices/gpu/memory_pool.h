#pragma once

#include <optional>

#include "devices/gpu/stream.h"

namespace weft::gpu {

// Memory in the compute stream's order: a block may be given back while work on it is still
// queued, and taken again at once for later work. The same requests get the same addresses, which
// is what lets a step replay its CUDA Graphs. It holds little more than was ever in use at once.
// Thread-safe.
class MemoryPool {
 public:
  enum class Kind { device, pinned };
  struct Block {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    // Any other stream, and the host, must follow this before it writes.
    Fence last_use;
  };
  // A copy would rather have a block that needs no waiting. A launch gives its arena back at once,
  // so any that is large enough will do.
  enum class User { compute, copy, arena };

  // A limit of 0 is none.
  MemoryPool(const Context& context, Kind kind, std::size_t limit);
  MemoryPool(const MemoryPool&) = delete;
  ~MemoryPool() { close(); }

  // At a multiple of 256 bytes. The first throws RESOURCE_EXHAUSTED where the second gives nothing.
  Block take(std::size_t bytes, User user);
  std::optional<Block> try_take(std::size_t bytes, User user);
  // Work up to `last_use` may still use it.
  void give_back(Block block, Fence last_use);
  // From now on, what is not in use goes back to the driver.
  void close();

 private:
  std::optional<Block> grow(std::size_t bytes);
  // The largest first, until it holds no more than this.
  void release_idle_blocks(std::size_t wanted_bytes = 0);

  const Context& context_;
  const Kind kind_;
  const std::size_t limit_;
  // The limit, or all that the GPU has.
  std::size_t capacity_ = 0;
  std::mutex mutex_;
  // By size, then address.
  std::map<std::pair<std::size_t, CUdeviceptr>, Fence> idle_;
  std::size_t held_bytes_ = 0, used_bytes_ = 0, most_used_bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace weft::gpu
