#pragma once

// A large table of which steps mostly look up a few rows, such as a vocabulary's embeddings. It
// stays in its file, and each part comes into memory when it is first needed.

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft {

// What it gives is always what the file held at first. Where the file no longer has that, it throws
// DATA_LOSS; a mapping would give the new bytes, or end the process. Thread-safe.
class PagedBytes {
 public:
  using Read = std::function<void(std::int64_t offset, std::span<std::byte> into)>;

  // Reads all the bytes once, for their checksums. `file_name` is for errors.
  PagedBytes(std::int64_t size, Read read, std::string file_name);

  // Room for all the bytes, of which only those that were asked for may be read.
  std::span<std::byte> room() const { return room_.bytes(); }
  void bring_in(std::int64_t offset, std::int64_t count);
  void copy_all(std::span<std::byte> into) const;

 private:
  void read_pages(std::int64_t first, std::span<std::byte> into) const;

  const Read read_;
  const std::string file_name_;
  const Tensor room_;
  std::vector<std::size_t> checksums_;
  std::vector<std::atomic<bool>> is_in_;
  std::mutex mutex_;
};

// A constant for a graph, as `as_weight` gives. Any ordinary look at its elements reads them all.
Tensor paged_weight(DType dtype, const Shape& shape, std::shared_ptr<PagedBytes> bytes);
// Null for any other tensor.
PagedBytes* pages_of(const Tensor& tensor);

// A tensor like `table`, of which at least these rows may be read while `table` lives.
Tensor with_rows(const Tensor& table, const Dims& rows);

}  // namespace weft
