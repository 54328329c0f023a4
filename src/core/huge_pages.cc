#include "core/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/tensors.h"

namespace weft {
namespace {

void advise_whole_pages(std::span<std::byte> bytes, int advice) {
  const auto page = std::size_t(sysconf(_SC_PAGESIZE));
  void* start = bytes.data();
  if (std::size_t room = bytes.size(); std::align(page, page, start, room))
    madvise(start, room / page * page, advice);
}

}  // namespace

std::shared_ptr<void> allocate_lasting_bytes(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes < huge_page) return allocate_bytes(bytes);
  // What lies before the first boundary is never touched, and so costs nothing.
  std::size_t room = bytes + huge_page;
  const std::shared_ptr<void> block = allocate_bytes(room);
  void* start = block.get();
  std::align(huge_page, bytes, start, room);
  madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return {block, start};
}

void use_small_pages(std::span<std::byte> bytes) { advise_whole_pages(bytes, MADV_NOHUGEPAGE); }

void release_pages(std::span<std::byte> bytes) { advise_whole_pages(bytes, MADV_DONTNEED); }

}  // namespace weft
