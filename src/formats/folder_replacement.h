#pragma once

#include <filesystem>

namespace weft {

// A new folder beside `path`, which takes its place only in `commit`. Until then, and after any
// failure or crash, what was at `path` is untouched. Missing parents are created.
class FolderReplacement {
 public:
  explicit FolderReplacement(const std::filesystem::path& path);
  FolderReplacement(const FolderReplacement&) = delete;
  FolderReplacement& operator=(const FolderReplacement&) = delete;
  ~FolderReplacement();

  // Where to write, and where that will end up, with links resolved.
  const std::filesystem::path& staging() const { return staging_; }
  const std::filesystem::path& target() const { return target_; }
  // Deletes the old folder, with all that is in it.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path staging_;
};

}  // namespace weft
