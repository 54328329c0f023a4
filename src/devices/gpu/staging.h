#pragma once

#include <deque>

#include "devices/gpu/stream.h"

namespace weft::gpu {

// Copies between ordinary host memory and a GPU through a ring of pinned chunks, so that the host
// fills or empties one while another crosses. For one thread at a time, with the context current.
class Staging {
 public:
  // Up to `threads` share the host's side of a large copy.
  Staging(const Context& context, int threads) : context_(context), threads_(threads) {}
  Staging(const Staging&) = delete;
  // The streams must have finished.
  ~Staging();

  // It has read `from` when it returns. Gives the end of the copy.
  Fence upload(std::span<const std::byte> from, CUdeviceptr to, Stream& stream);
  // Waits for the stream.
  void download(CUdeviceptr from, std::span<std::byte> to, Stream& stream);

 private:
  struct Chunk {
    void* memory = nullptr;
    Fence last_use;
  };

  // The oldest if it is free, or else a new one. It becomes the newest.
  Chunk& next_chunk(std::size_t at_least);
  int threads_for(std::size_t bytes) const;

  const Context& context_;
  const int threads_;
  std::deque<Chunk> chunks_;
};

}  // namespace weft::gpu
