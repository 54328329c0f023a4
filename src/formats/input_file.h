#pragma once

#include <cstdint>
#include <filesystem>

#include "weft/tensor.h"

namespace weft {

// A regular file that is read in parts. Unlike a mapping, it adds nothing to the memory in use, and
// survives the file being cut short. Thread-safe.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  // These throw DATA_LOSS, before they allocate, unless the bytes lie within the file.
  void require_range(std::int64_t offset, std::int64_t count) const;
  void read(std::int64_t offset, std::span<std::byte> into) const;
  std::string read(std::int64_t offset, std::int64_t count) const;
  // Numbers, or bools, for which any byte but 0 is true.
  Tensor read(std::int64_t offset, DType dtype, const Shape& shape) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace weft
