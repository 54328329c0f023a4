#include "core/large_blocks.h"

#include <absl/container/inlined_vector.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace weft {
namespace {

class Shelf {
 public:
  struct Block {
    void* start;
    std::size_t bytes;
    // Whether its size comes back, as a step's tensors do and a model's file does not.
    bool recurs;
  };

  Block take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(kept_, bytes, &Block::bytes); found != kept_.end()) {
      const Block block = *found;
      kept_.erase(found);
      return block;
    }
    for (const Block& block : kept_) munmap(block.start, block.bytes);
    kept_.clear();
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return {};
    madvise(start, bytes, MADV_HUGEPAGE);
    return {start, bytes, std::ranges::count(freed_sizes_, bytes) > 0};
  }

  void give_back(const Block& block) {
    const std::lock_guard lock(mutex_);
    freed_sizes_[frees_++ % capacity] = block.bytes;
    if (block.recurs && kept_.size() < capacity) {
      madvise(block.start, block.bytes, MADV_FREE);
      // The newest is taken first, as the likeliest to have its pages still.
      kept_.insert(kept_.begin(), block);
    } else {
      munmap(block.start, block.bytes);
    }
  }

 private:
  static constexpr std::size_t capacity = 4;

  std::mutex mutex_;
  absl::InlinedVector<Block, capacity> kept_;
  std::array<std::size_t, capacity> freed_sizes_{};
  std::size_t frees_ = 0;
};

}  // namespace

std::shared_ptr<void> allocate_large_block(std::size_t bytes) {
  // Never destroyed, since a static tensor may outlive it.
  static Shelf& shelf = *new Shelf;
  constexpr std::size_t huge_page = 2 << 20;
  const Shelf::Block block = shelf.take((bytes + huge_page - 1) / huge_page * huge_page);
  if (!block.start) return nullptr;
  return {block.start, [block](void*) { shelf.give_back(block); }};
}

}  // namespace weft
