#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace weft {

// The folders that a graph's ops may use. Every op that takes a file name asks here first.
class FileAccess {
 public:
  using Folders = std::vector<std::filesystem::path>;

  FileAccess(const Folders& readable, const Folders& writable);

  // The path with links and ".." resolved. Throws PERMISSION_DENIED if it is then outside.
  std::filesystem::path for_reading(std::string_view name) const;
  std::filesystem::path for_writing(std::string_view name) const;

 private:
  Folders readable_;
  Folders writable_;
};

}  // namespace weft
