#pragma once

// Whole files. Every error names the file, and has the code that fits its cause.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "core/text.h"

namespace weft {

// A file's bytes in memory. Files are never mapped: one that is then cut short ends the process.
struct LoadedFile {
  std::string_view bytes;
  // Keeps `bytes` alive.
  std::shared_ptr<void> owner;
};

// A pipe is read to its end.
LoadedFile load_file(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);

// UTF-8 text without its byte order mark, if it has one. Throws if the mark is UTF-16's.
std::string_view without_bom(std::string_view text);

// Writes beside `path`, and takes its place only in `commit`. Until then, and after any failure
// or crash, what was at `path` is untouched.
class FileReplacement {
 public:
  explicit FileReplacement(std::filesystem::path path);
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;
  ~FileReplacement();

  // Appends, unbuffered.
  void write(std::string_view bytes);
  // When it returns, the new file is on the disk.
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

void replace_file(const std::filesystem::path& path, std::string_view bytes);
// The same with another file's bytes, a part at a time.
void replace_with_copy(const std::filesystem::path& path, const std::filesystem::path& source);

// Removes the temporary files of replacements whose processes died.
void remove_abandoned_files(const std::filesystem::path& folder);

// Waits for other threads and processes that have locked the folder, unless both locks are shared.
class FolderLock {
 public:
  FolderLock(const std::filesystem::path& folder, bool is_shared);
  FolderLock(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

// Creates the folder and its parents, where they are missing.
void create_folder(const std::filesystem::path& path);

// Throws "cannot `action` "`path`": reason" for an `errno`.
[[noreturn]] void fail_on_file(std::string_view action, const std::filesystem::path& path,
                               int error_number);

// Calls `work`, and puts the file's name before the message of any error.
template <class Work>
auto naming_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), cat(quote(path.native()), ": ", error.message()), error.node());
  }
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace weft
