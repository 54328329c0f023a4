#pragma once

// Where a GGUF file has each of its values and tensors. All are known to lie within it.

#include <map>

#include "zoo/errors.h"
#include "zoo/gguf/formats.h"
#include "zoo/gguf/gguf_file.h"
#include "zoo/read_only_file.h"

namespace weft::zoo::gguf {

struct StoredTensor {
  // Among the file's tensors.
  std::size_t index = 0;
  // Null for one that is not supported.
  const Format* format = nullptr;
  std::uint64_t offset = 0;
  // A row is the last axis.
  std::int64_t rows = 1, columns = 1;

  std::uint64_t row_bytes() const { return columns / format->block_weights * format->block_bytes; }
};

struct Contents {
  explicit Contents(const std::filesystem::path& path) : file(path) {}

  template <class... Parts>
  void expect(bool holds, const Parts&... message) const {
    if (!holds) fail(Code::data_loss, file.path(), ": ", message...);
  }

  ReadOnlyFile file;
  // The offset of each key's type, which its value follows.
  std::map<std::string, std::uint64_t, std::less<>> values;
  std::vector<GgufTensor> tensors;
  std::map<std::string, StoredTensor, std::less<>> stored;
};

}  // namespace weft::zoo::gguf
