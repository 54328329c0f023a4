#include "zoo/loading/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

// What is never touched costs nothing.
constexpr std::size_t region_bytes = 256 << 20;
constexpr std::size_t cache_line = 64;

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

// In one call, if the kernel has it. Huge pages would be quicker still, but for virtual machines
// whose hosts take free ones back, where they double the time to load.
void fault_in([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef MADV_POPULATE_WRITE
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(bytes.data() - skew, bytes.size() + skew, MADV_POPULATE_WRITE);
#endif
}

}  // namespace

Tensor Arena::allocate(DType dtype, const Shape& shape) {
  const std::size_t bytes = shape.count() * size_of(dtype);
  std::unique_lock lock(mutex_);
  if (regions_.empty() || bytes >= regions_.back().bytes.size() - used_) {
    const std::size_t size = round_up(bytes + 1, region_bytes);
    void* const start =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail(Code::resource_exhausted, "could not allocate ", size, " bytes");
    regions_.push_back({{static_cast<std::byte*>(start), size},
                        {start, [size](void* all) { munmap(all, size); }}});
    used_ = 0;
  }
  const std::span<std::byte> own = regions_.back().bytes.subspan(used_, bytes);
  used_ += round_up(bytes, cache_line);
  Tensor tensor = Tensor::wrap(dtype, own, shape, regions_.back().owner);
  lock.unlock();
  fault_in(own);
  return tensor;
}

Tensor Arena::keep(const Tensor& tensor) {
  const std::byte* const start = tensor.bytes().data();
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [bytes, owner] : regions_) {
      if (!std::less()(start, bytes.data()) && std::less()(start, bytes.data() + bytes.size()))
        return tensor;
    }
  }
  Tensor copy = allocate(tensor.dtype(), tensor.shape());
  std::ranges::copy(tensor.bytes(), copy.bytes().begin());
  return copy;
}

}  // namespace weft::zoo
