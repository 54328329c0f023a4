#include "formats/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include "core/huge_pages.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_stem = ".weft-";
// A pipe or a device may never end.
constexpr std::size_t max_stream_bytes = std::size_t{1} << 31;

class Descriptor {
 public:
  explicit Descriptor(const fs::path& path) : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

Code code_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR: return Code::not_found;
    case EACCES:
    case EPERM:
    case EROFS: return Code::permission_denied;
    case EEXIST: return Code::already_exists;
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENOMEM:
    case ENOSPC: return Code::resource_exhausted;
    case EISDIR:
    case ENAMETOOLONG: return Code::invalid_argument;
    default: return Code::failed_precondition;
  }
}

// 0 for a pipe, a device, or one of the kernel's own files. Throws if the file did not open.
std::size_t known_size(const Descriptor& file, const fs::path& path) {
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_on_file("read", path, errno);
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

// Fills `into`, unless the file ends first, and gives the part that it filled.
std::string_view read_some(const Descriptor& file, const fs::path& path, std::span<char> into) {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = read(file.number(), into.data() + done, into.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_on_file("read", path, errno);
    if (count > 0) done += count;
  }
  return {into.data(), done};
}

template <class Visitor>
void for_each_block(const Descriptor& file, const fs::path& path, Visitor visit) {
  const bool may_be_endless = known_size(file, path) == 0;
  std::vector<char> block(1 << 16);
  for (std::size_t total = 0;;) {
    const std::string_view bytes = read_some(file, path, block);
    if (may_be_endless && (total += bytes.size()) > max_stream_bytes)
      fail_on_file("read", path, EFBIG);
    visit(bytes);
    if (bytes.size() < block.size()) return;
  }
}

}  // namespace

void fail_on_file(std::string_view action, const fs::path& path, int error_number) {
  fail(code_for(error_number), "cannot ", action, ' ', quote(path.native()), ": ",
       std::generic_category().message(error_number));
}

LoadedFile load_file(const fs::path& path) {
  const Descriptor file(path);
  const std::size_t size = known_size(file, path);
  if (size == 0) {
    const auto content = std::make_shared<std::string>();
    for_each_block(file, path, [&](std::string_view block) { *content += block; });
    return {*content, content};
  }
  const std::shared_ptr<void> memory =
      naming_file(path, [&] { return allocate_lasting_bytes(size); });
  return {read_some(file, path, {static_cast<char*>(memory.get()), size}), memory};
}

std::string read_file(const fs::path& path) { return std::string(load_file(path).bytes); }

void replace_with_copy(const fs::path& path, const fs::path& source) {
  const Descriptor file(source);
  if (file.number() < 0) fail_on_file("read", source, errno);
  FileReplacement copy(path);
  for_each_block(file, source, [&](std::string_view block) { copy.write(block); });
  copy.commit();
}

std::string_view without_bom(std::string_view text) {
  require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"),
          "is UTF-16 text; save it as UTF-8");
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

FileReplacement::FileReplacement(fs::path path) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists) {
    require(S_ISREG(old.st_mode), "cannot write ", quote(path_.native()), ": it is ",
            S_ISDIR(old.st_mode) ? "a folder" : "not a regular file");
    // A link stays a link, and its target is replaced.
    std::error_code error;
    fs::path target = fs::canonical(path_, error);
    if (error) fail_on_file("write", path_, error.value());
    path_ = std::move(target);
  }
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = path_.parent_path() / cat(temporary_stem, getpid(), '-', attempt, ".tmp");
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail_on_file("write", path_, errno);
  }
  // Tells `remove_abandoned_files` that the writer lives.
  flock(descriptor_, LOCK_EX);
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
}

FileReplacement::~FileReplacement() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void FileReplacement::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_on_file("write", path_, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void FileReplacement::commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0)
    fail_on_file("write", path_, errno);
  close(std::exchange(descriptor_, -1));
  temporary_.clear();
  // This makes the new name last. Not every file system can, and the file is whole regardless.
  const Descriptor folder(path_.has_parent_path() ? path_.parent_path() : ".");
  if (folder.number() >= 0) fsync(folder.number());
}

void replace_file(const fs::path& path, std::string_view bytes) {
  FileReplacement file(path);
  file.write(bytes);
  file.commit();
}

void remove_abandoned_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    if (!path.filename().native().starts_with(temporary_stem) || path.extension() != ".tmp")
      continue;
    if (const Descriptor file(path); flock(file.number(), LOCK_SH | LOCK_NB) == 0)
      unlink(path.c_str());
  }
}

FolderLock::FolderLock(const fs::path& folder, bool is_shared)
    : descriptor_(open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  // A folder that is not there needs no lock, and not every file system has them.
  while (flock(descriptor_, is_shared ? LOCK_SH : LOCK_EX) != 0 && errno == EINTR) continue;
}

FolderLock::~FolderLock() {
  // A child that was forked meanwhile shares the descriptor, so closing it would not be enough.
  flock(descriptor_, LOCK_UN);
  if (descriptor_ >= 0) close(descriptor_);
}

void create_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_on_file("create the folder", path, error.value());
}

}  // namespace weft
