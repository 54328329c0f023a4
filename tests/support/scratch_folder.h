#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "formats/files.h"

namespace weft::test {

// A new, empty folder, which is removed with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "cannot create ", name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  // Writes a file in the folder, and gives its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    replace_file(path_ / name, bytes);
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace weft::test
