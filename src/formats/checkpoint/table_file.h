#pragma once

// LevelDB's sorted tables, which both of TensorFlow's checkpoint formats are made of.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace weft {

// Its blocks may be compressed with Snappy. A wrong checksum is DATA_LOSS. Thread-safe.
class TableFile {
 public:
  explicit TableFile(const std::filesystem::path& path);
  ~TableFile();

  // Calls `visit` for each key from `first` on, until it returns false.
  void scan(const std::string& first,
            const std::function<bool(std::string_view key, std::string_view value)>& visit) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Replaces the file atomically.
void write_table(const std::filesystem::path& path, const std::map<std::string, std::string>& rows);

}  // namespace weft
