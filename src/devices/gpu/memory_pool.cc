#include "devices/gpu/memory_pool.h"

#include <algorithm>
#include <bit>

#include "core/text.h"

namespace weft::gpu {
namespace {

constexpr std::size_t min_block_bytes = 512;
// With this many busy blocks of its size, a copy waits for one rather than adding another.
constexpr int max_busy_blocks = 2;

// Eight sizes for each power of two, so that nearby shapes share blocks.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 8, min_block_bytes);
  return std::max((bytes + step - 1) / step, std::size_t{1}) * step;
}

}  // namespace

MemoryPool::Block MemoryPool::take(std::size_t bytes, User user) {
  const std::size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  const auto reuse = [&](auto found) {
    auto entry = idle_.extract(found);
    return Block{entry.key().second, size, std::move(entry.mapped())};
  };
  const auto first = idle_.lower_bound({size, 0});
  int busy = 0;
  for (auto next = first; next != idle_.end() && next->first.first == size; ++next) {
    if (user == User::compute || next->second.has_passed()) return reuse(next);
    if (++busy == max_busy_blocks) return reuse(first);
  }
  if (std::optional<Block> block = grow(size)) return *block;
  if (busy > 0) return reuse(first);
  release_idle_blocks();
  if (std::optional<Block> block = grow(size)) return *block;
  fail(Code::resource_exhausted, "could not allocate ", bytes, " bytes on GPU:", context_.ordinal,
       ", where the session is using ", held_bytes_, limit_ ? cat(" of its ", limit_) : "");
}

std::optional<MemoryPool::Block> MemoryPool::grow(std::size_t bytes) {
  if (limit_ > 0 && bytes > limit_ - held_bytes_) return std::nullopt;
  const Context::Current current(context_);
  Block block{.bytes = bytes};
  const CUresult status = cuda().cuMemAlloc(&block.address, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
  check(status, "cuMemAlloc");
  held_bytes_ += bytes;
  return block;
}

void MemoryPool::give_back(Block block) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(std::pair(block.bytes, block.address), last_work_);
  if (is_closed_) release_idle_blocks();
}

void MemoryPool::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  release_idle_blocks();
}

void MemoryPool::release_idle_blocks() {
  const Context::Current current(context_);
  for (const auto& [block, last_use] : idle_) {
    try {
      last_use.wait();
    } catch (const Error&) {  // A GPU that has failed runs nothing more, and the next step hears.
    }
    cuda().cuMemFree(block.second);
    held_bytes_ -= block.first;
  }
  idle_.clear();
}

void MemoryPool::set_last_work(Fence fence) {
  const std::lock_guard lock(mutex_);
  std::swap(last_work_, fence);
}

Fence MemoryPool::last_work() const {
  const std::lock_guard lock(mutex_);
  return last_work_;
}

}  // namespace weft::gpu
