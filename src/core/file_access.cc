#include "core/file_access.h"

#include <algorithm>

#include "core/text.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  require(!error, "cannot resolve the path ", quote(path.native()), ": ", error.message());
  return result.has_filename() ? result : result.parent_path();
}

// Resolving stops at the first part that does not exist, so links can remain: one to nothing, or
// one that follows "absent/..".
bool has_link(fs::path path) {
  for (std::error_code ignored; path.has_relative_path(); path = path.parent_path()) {
    if (fs::is_symlink(path, ignored)) return true;
  }
  return false;
}

fs::path allowed(std::string_view name, const FileAccess::Folders& folders, const char* action,
                 const char* option) {
  require(name.find('\0') == std::string_view::npos, "the file name ", quote(name), " has a NUL");
  fs::path path = resolved(name);
  const auto contains = [&](const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
  };
  if (has_link(path) || std::ranges::none_of(folders, contains)) {
    fail(Code::permission_denied, "the graph may not ", action, ' ', quote(name),
         "; allow its folder with ", option);
  }
  return path;
}

}  // namespace

FileAccess::FileAccess(const Folders& readable, const Folders& writable) {
  for (const fs::path& folder : writable) writable_.push_back(resolved(folder));
  readable_ = writable_;
  for (const fs::path& folder : readable) readable_.push_back(resolved(folder));
}

fs::path FileAccess::for_reading(std::string_view name) const {
  return allowed(name, readable_, "read", "SessionOptions::readable_folders or --allow-read");
}

fs::path FileAccess::for_writing(std::string_view name) const {
  return allowed(name, writable_, "write", "SessionOptions::writable_folders or --allow-write");
}

}  // namespace weft
