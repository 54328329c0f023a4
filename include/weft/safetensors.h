#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/tensor.h"

#pragma GCC visibility push(default)
namespace weft {

// A .safetensors file, read a tensor or a few rows at a time. A handle, which any thread may use.
// Its errors name the file.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  // Sorted.
  std::vector<std::string> names() const;
  // A text of the file's metadata.
  std::optional<std::string> note(const std::string& key) const;

  DType dtype(const std::string& name) const;
  // The file is long enough to hold it.
  Shape shape(const std::string& name) const;
  Tensor read(const std::string& name) const;
  // Overwrites `into`, which has the tensor's dtype and sizes but for the first, with its rows from
  // `first` on.
  void read_rows(const std::string& name, std::int64_t first, const Tensor& into) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace weft
#pragma GCC visibility pop
