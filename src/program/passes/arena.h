#pragma once

#include <cstddef>
#include <map>
#include <set>

namespace weft {

// Hands out offsets in one block of memory that grows as needed, by best fit.
class Arena {
 public:
  std::size_t allocate(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);
  std::size_t size() const { return size_; }

 private:
  void add_gap(std::size_t offset, std::size_t bytes);
  std::size_t remove_gap(std::size_t offset);

  std::map<std::size_t, std::size_t> gap_bytes_by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_bytes_;
  std::size_t size_ = 0;
};

}  // namespace weft
