#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace weft::test {

// While it exists, weft keeps its cache in this folder.
class CacheFolder {
 public:
  explicit CacheFolder(const std::filesystem::path& path) {
    if (const char* value = std::getenv(variable)) previous_ = value;
    setenv(variable, path.c_str(), 1);
  }
  CacheFolder(const CacheFolder&) = delete;
  ~CacheFolder() { previous_ ? setenv(variable, previous_->c_str(), 1) : unsetenv(variable); }

 private:
  static constexpr const char* variable = "WEFT_CACHE_DIR";
  std::optional<std::string> previous_;
};

}  // namespace weft::test
