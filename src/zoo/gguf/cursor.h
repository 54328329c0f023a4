#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "zoo/errors.h"
#include "zoo/read_only_file.h"

namespace weft::zoo::gguf {

// A place in a file, and a buffer of what follows it. Numbers are little-endian, as the host is.
class Cursor {
 public:
  Cursor(const ReadOnlyFile& file, std::uint64_t position, std::uint64_t buffer_size = 16 << 10)
      : file_(file), position_(position), buffer_size_(buffer_size) {}

  std::uint64_t position() const { return position_; }
  void move_to(std::uint64_t position) { position_ = position; }

  void skip(std::uint64_t count) {
    if (count > file_.size() - position_)
      fail(Code::data_loss, file_.path(), " is cut short or damaged: it has ", file_.size(),
           " bytes, but ", count, " should follow byte ", position_);
    position_ += count;
  }

  // It lasts until the next call.
  std::string_view take(std::uint64_t count) {
    const std::uint64_t first = position_;
    skip(count);
    if (first < buffered_from_ || position_ > buffered_from_ + buffer_.size()) {
      buffer_.resize(std::min(std::max(count, buffer_size_), file_.size() - first));
      file_.read(first, std::as_writable_bytes(std::span(buffer_)));
      buffered_from_ = first;
    }
    return {buffer_.data() + (first - buffered_from_), count};
  }

  template <class Number>
  Number number() {
    Number value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view text(std::uint64_t limit) {
    const auto size = number<std::uint64_t>();
    if (size > limit)
      fail(Code::data_loss, file_.path(), ": the string at byte ", position_, " has ", size,
           " bytes, and the limit is ", limit);
    return take(size);
  }

 private:
  const ReadOnlyFile& file_;
  std::uint64_t position_;
  std::uint64_t buffer_size_;
  std::uint64_t buffered_from_ = 0;
  std::string buffer_;
};

}  // namespace weft::zoo::gguf
