#include "formats/cache.h"

#include <absl/strings/str_format.h>
#include <farmhash.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "formats/files.h"
#include "weft/version.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view bytes) {
  const util::uint128_t hash = util::Fingerprint128(bytes.data(), bytes.size());
  return absl::StrFormat("%016x%016x", util::Uint128High64(hash), util::Uint128Low64(hash));
}

std::optional<fs::path> path_of(std::string_view kind, std::string_view key) {
  for (const auto& [variable, below] :
       {std::pair{"WEFT_CACHE_DIR", "."}, {"XDG_CACHE_HOME", "weft"}, {"HOME", ".cache/weft"}}) {
    const char* value = std::getenv(variable);
    if (value && *value)
      return fs::path(value) / below / kind / digest(cat(WEFT_VERSION, ' ', key));
  }
  return std::nullopt;
}

}  // namespace

// A file holds its content's digest, then the content: a GPU's driver trusts what it is given.
std::optional<std::string> read_cached(std::string_view kind, std::string_view key) {
  const std::optional<fs::path> path = path_of(kind, key);
  if (std::error_code error; !path || !fs::is_regular_file(*path, error)) return std::nullopt;
  try {
    const std::string whole = read_file(*path);
    std::string content = whole.substr(std::min(whole.size(), digest("").size()));
    if (whole.starts_with(digest(content))) return content;
  } catch (const Error&) {
    // It is made again.
  }
  return std::nullopt;
}

void write_cached(std::string_view kind, std::string_view key, const std::string& content) {
  const std::optional<fs::path> path = path_of(kind, key);
  if (!path) return;
  try {
    create_folder(path->parent_path());
    replace_file(*path, digest(content) + content);
  } catch (const Error&) {
    // Without a cache, the next process only starts more slowly.
  }
}

void prune_cache(std::string_view kind, std::uintmax_t max_bytes) {
  const std::optional<fs::path> path = path_of(kind, "");
  if (!path) return;
  try {
    std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(path->parent_path())) {
      // Only those that the cache named.
      if (entry.path().filename().native().size() == path->filename().native().size())
        files.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
    }
    std::ranges::sort(files, std::greater());
    std::uintmax_t total = 0;
    for (const auto& [time, bytes, file] : files) {
      if ((total += bytes) > max_bytes) fs::remove(file);
    }
  } catch (const fs::filesystem_error&) {
    // Another process is pruning too, or the folder is not ours to change.
  }
}

}  // namespace weft
