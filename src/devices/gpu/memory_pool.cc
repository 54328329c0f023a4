#include "devices/gpu/memory_pool.h"

#include <algorithm>
#include <bit>

#include "core/text.h"

namespace weft::gpu {
namespace {

constexpr std::size_t min_block_bytes = 512;
// Freeing waits for the GPU, so this much may always lie idle.
constexpr std::size_t min_spare_bytes = 8 << 20;
// With this many busy blocks that fit, a copy waits for one rather than adding another.
constexpr int max_busy_blocks = 2;

// Sixteen sizes for each power of two, so that nearby shapes share blocks.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 16, min_block_bytes);
  return std::max((bytes + step - 1) / step, std::size_t{1}) * step;
}

}  // namespace

MemoryPool::MemoryPool(const Context& context, Kind kind, std::size_t limit)
    : context_(context), kind_(kind), limit_(limit) {
  WEFT_CUDA(cuDeviceTotalMem, &capacity_, device_at(context.ordinal));
  if (limit > 0) capacity_ = std::min(capacity_, limit);
}

MemoryPool::Block MemoryPool::take(std::size_t bytes, User user) {
  if (std::optional<Block> block = try_take(bytes, user)) return *block;
  const std::lock_guard lock(mutex_);
  fail(Code::resource_exhausted, "could not allocate ", bytes, " bytes ",
       kind_ == Kind::device ? "on" : "of pinned memory for", " GPU:", context_.ordinal,
       ", where the session is using ", held_bytes_, limit_ ? cat(" of its ", limit_) : "");
}

std::optional<MemoryPool::Block> MemoryPool::try_take(std::size_t bytes, User user) {
  const std::size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  // A block that is too large wastes memory for as long as it is held, so only while there is room.
  const bool has_room = used_bytes_ + 2 * size < capacity_ / 4;
  const std::size_t largest = user == User::arena ? SIZE_MAX : has_room ? 2 * size : size;
  const auto use = [&](Block block) {
    most_used_bytes_ = std::max(most_used_bytes_, used_bytes_ += block.bytes);
    return block;
  };
  const auto reuse = [&](auto found) {
    auto entry = idle_.extract(found);
    return use({entry.key().second, entry.key().first, std::move(entry.mapped())});
  };
  const auto first = idle_.lower_bound({size, 0});
  int busy = 0;
  for (auto next = first; next != idle_.end() && next->first.first <= largest; ++next) {
    if (user != User::copy || next->second.has_passed()) return reuse(next);
    if (++busy == max_busy_blocks) return reuse(first);
  }
  const std::size_t need = std::max(most_used_bytes_, used_bytes_ + size);
  release_idle_blocks(need + std::max(need / 8, min_spare_bytes) - size);
  if (std::optional<Block> block = grow(size)) return use(*block);
  const auto fitting = idle_.lower_bound({size, 0});
  if (fitting != idle_.end() && fitting->first.first <= largest) return reuse(fitting);
  release_idle_blocks();
  const std::optional<Block> block = grow(size);
  return block ? std::optional(use(*block)) : std::nullopt;
}

std::optional<MemoryPool::Block> MemoryPool::grow(std::size_t bytes) {
  if (limit_ > 0 && bytes > limit_ - held_bytes_) return std::nullopt;
  const Context::Current current(context_);
  Block block{.bytes = bytes};
  void* host = nullptr;
  const CUresult status = kind_ == Kind::device ? cuda().cuMemAlloc(&block.address, bytes)
                                                : cuda().cuMemHostAlloc(&host, bytes, 0);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
  check(status, "allocating memory");
  if (host) block.address = reinterpret_cast<CUdeviceptr>(host);
  held_bytes_ += bytes;
  return block;
}

void MemoryPool::give_back(Block block, Fence last_use) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(std::pair(block.bytes, block.address), std::move(last_use));
  used_bytes_ -= block.bytes;
  if (is_closed_) release_idle_blocks();
}

void MemoryPool::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  release_idle_blocks();
}

void MemoryPool::release_idle_blocks(std::size_t wanted_bytes) {
  const Context::Current current(context_);
  while (!idle_.empty() && held_bytes_ > wanted_bytes) {
    const auto entry = idle_.extract(std::prev(idle_.end()));
    const auto [bytes, address] = entry.key();
    try {
      entry.mapped().wait();
    } catch (const Error&) {  // A GPU that has failed runs nothing more, and the next step hears.
    }
    kind_ == Kind::device ? cuda().cuMemFree(address)
                          : cuda().cuMemFreeHost(reinterpret_cast<void*>(address));
    held_bytes_ -= bytes;
  }
}

}  // namespace weft::gpu
