#include "core/paged_weight.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "core/dims.h"
#include "core/huge_pages.h"
#include "core/stored_value.h"
#include "core/tensors.h"
#include "core/text.h"

namespace weft {
namespace {

constexpr int64_t page_bytes = 4096;
// Few enough to be summed while they are still in the cache.
constexpr int64_t run_bytes = 64 * page_bytes;

// Calls `visit(number, part)` for the parts of `size` bytes each, and the shorter one at the end.
template <class Visitor>
void for_each_part(std::span<std::byte> bytes, int64_t size, Visitor visit) {
  for (int64_t start = 0; start < std::ssize(bytes); start += size)
    visit(start / size, bytes.subspan(start, std::min(size, std::ssize(bytes) - start)));
}

std::size_t checksum_of(std::span<const std::byte> page) {
  return absl::HashOf(std::string_view(reinterpret_cast<const char*>(page.data()), page.size()));
}

}  // namespace

PagedBytes::PagedBytes(int64_t size, Read read, std::string file_name)
    : read_(std::move(read)),
      file_name_(std::move(file_name)),
      room_(uninitialized(u8, {size})),
      is_in_(ceil_div(size, page_bytes)) {
  use_small_pages(room());
  checksums_.reserve(is_in_.size());
  std::vector<std::byte> buffer(run_bytes);
  for (int64_t offset = 0; offset < size; offset += run_bytes) {
    const std::span run = std::span(buffer).first(std::min(run_bytes, size - offset));
    read_(offset, run);
    for_each_part(run, page_bytes, [&](int64_t, std::span<std::byte> page) {
      checksums_.push_back(checksum_of(page));
    });
  }
}

void PagedBytes::read_pages(int64_t first, std::span<std::byte> into) const {
  read_(first * page_bytes, into);
  for_each_part(into, page_bytes, [&](int64_t number, std::span<std::byte> page) {
    if (checksum_of(page) == checksums_[first + number]) return;
    fail(Code::data_loss, quote(file_name_), " has been overwritten since the model was opened; ",
         "open it again, and replace such a file by renaming another");
  });
}

void PagedBytes::bring_in(int64_t offset, int64_t count) {
  for (int64_t page = offset / page_bytes; page * page_bytes < offset + count; ++page) {
    if (is_in_[page].load(std::memory_order_acquire)) continue;
    const std::lock_guard lock(mutex_);
    if (is_in_[page].load(std::memory_order_relaxed)) continue;
    const std::span rest = room().subspan(page * page_bytes);
    read_pages(page, rest.first(std::min(page_bytes, std::ssize(rest))));
    is_in_[page].store(true, std::memory_order_release);
  }
}

void PagedBytes::copy_all(std::span<std::byte> into) const {
  for_each_part(into, run_bytes, [&](int64_t number, std::span<std::byte> run) {
    read_pages(number * (run_bytes / page_bytes), run);
  });
}

Tensor with_rows(const Tensor& table, const Dims& rows) {
  PagedBytes* const pages = pages_of(table);
  if (!pages || stored_value(table)->is_in_place()) return table;
  const int64_t row_bytes = std::ssize(pages->room()) / table.shape()[0];
  for (const int64_t row : rows) pages->bring_in(row * row_bytes, row_bytes);
  return Tensor::wrap(table.dtype(), pages->room(), table.shape());
}

}  // namespace weft
