#include "devices/gpu/staging.h"

#include <algorithm>
#include <cstring>

#include "core/dims.h"
#include "core/interruption.h"
#include "core/threads.h"

namespace weft::gpu {
namespace {

constexpr std::size_t chunk_bytes = 1 << 20;
constexpr std::size_t max_chunks = 32;
// One core copies slower than the link, and this many faster.
constexpr int max_threads = 8;
constexpr std::size_t min_shared_bytes = 2 * chunk_bytes;

void copy(void* to, const void* from, std::size_t bytes, int threads) {
  constexpr auto page = int64_t{4096};
  const Interruption::Scope uninterrupted(nullptr);
  parallel_for(threads, ceil_div(int64_t(bytes), page), [&](int64_t first, int64_t last, int) {
    std::memcpy(static_cast<char*>(to) + first * page,
                static_cast<const char*>(from) + first * page,
                std::min(int64_t(bytes), last * page) - first * page);
  });
}

}  // namespace

Staging::~Staging() {
  const Context::Current current(context_);
  for (const Chunk& chunk : chunks_) cuda().cuMemFreeHost(chunk.memory);
}

int Staging::threads_for(std::size_t bytes) const {
  return bytes < min_shared_bytes ? 1 : std::min(threads_, max_threads);
}

Staging::Chunk& Staging::next_chunk(std::size_t at_least) {
  Chunk chunk;
  if (chunks_.size() < at_least ||
      (chunks_.size() < max_chunks && !chunks_.front().last_use.has_passed())) {
    WEFT_CUDA(cuMemHostAlloc, &chunk.memory, chunk_bytes, 0);
  } else {
    chunks_.front().last_use.wait();
    chunk.memory = chunks_.front().memory;
    chunks_.pop_front();
  }
  return chunks_.emplace_back(std::move(chunk));
}

Fence Staging::upload(std::span<const std::byte> from, CUdeviceptr to, Stream& stream) {
  Fence end;
  for (std::size_t start = 0; start < from.size(); start += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, from.size() - start);
    Chunk& chunk = next_chunk(1);
    copy(chunk.memory, from.data() + start, bytes, threads_for(from.size()));
    WEFT_CUDA(cuMemcpyHtoDAsync, to + start, chunk.memory, bytes, stream.handle());
    end = chunk.last_use = stream.mark();
  }
  return end;
}

void Staging::download(CUdeviceptr from, std::span<std::byte> to, Stream& stream) {
  Chunk crossing;
  std::span<std::byte> destination;
  const auto receive = [&] {
    crossing.last_use.wait();
    if (crossing.memory)
      copy(destination.data(), crossing.memory, destination.size(), threads_for(to.size()));
  };
  for (std::size_t start = 0; start < to.size(); start += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, to.size() - start);
    // The chunk before has yet to be emptied, so the ring needs a second.
    Chunk& chunk = next_chunk(start == 0 ? 1 : 2);
    WEFT_CUDA(cuMemcpyDtoHAsync, chunk.memory, from + start, bytes, stream.handle());
    chunk.last_use = stream.mark();
    receive();
    crossing = chunk;
    destination = to.subspan(start, bytes);
  }
  receive();
}

}  // namespace weft::gpu
