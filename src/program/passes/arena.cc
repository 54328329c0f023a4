#include "program/passes/arena.h"

#include "core/dims.h"
#include "core/tensors.h"

namespace weft {
namespace {

std::size_t whole_lines(std::size_t bytes) {
  return multiply_sizes(ceil_div(int64_t(bytes), memory_alignment), memory_alignment);
}

}  // namespace

void Arena::add_gap(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  gap_bytes_by_offset_[offset] = bytes;
  gaps_by_bytes_.insert({bytes, offset});
}

std::size_t Arena::remove_gap(std::size_t offset) {
  const std::size_t bytes = gap_bytes_by_offset_.extract(offset).mapped();
  gaps_by_bytes_.erase({bytes, offset});
  return bytes;
}

std::size_t Arena::allocate(std::size_t bytes) {
  bytes = whole_lines(bytes);
  if (const auto fit = gaps_by_bytes_.lower_bound({bytes, 0}); fit != gaps_by_bytes_.end()) {
    const std::size_t offset = fit->second;
    add_gap(offset + bytes, remove_gap(offset) - bytes);
    return offset;
  }
  std::size_t offset = size_;
  if (!gap_bytes_by_offset_.empty()) {
    const auto [last, last_bytes] = *gap_bytes_by_offset_.rbegin();
    if (last + last_bytes == size_) offset -= remove_gap(last);
  }
  size_ = add_sizes(int64_t(offset), int64_t(bytes));
  return offset;
}

void Arena::release(std::size_t offset, std::size_t bytes) {
  bytes = whole_lines(bytes);
  if (gap_bytes_by_offset_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
  if (auto before = gap_bytes_by_offset_.lower_bound(offset);
      before != gap_bytes_by_offset_.begin()) {
    --before;
    if (before->first + before->second == offset) {
      offset = before->first;
      bytes += remove_gap(offset);
    }
  }
  add_gap(offset, bytes);
}

}  // namespace weft
