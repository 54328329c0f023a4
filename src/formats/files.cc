#include "formats/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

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

MappedFile read_stream(int descriptor, const fs::path& path) {
  auto content = std::make_shared<std::string>();
  char block[1 << 14];
  while (const ssize_t count = read(descriptor, block, sizeof block)) {
    if (count < 0 && errno != EINTR) fail_on_file("read", path, errno);
    if (count > 0) content->append(block, count);
    if (content->size() > max_stream_bytes) fail_on_file("read", path, EFBIG);
  }
  return {*content, content};
}

}  // namespace

void fail_on_file(std::string_view action, const fs::path& path, int error_number) {
  fail(code_for(error_number), "cannot ", action, ' ', quote(path.native()), ": ",
       std::generic_category().message(error_number));
}

MappedFile map_file(const fs::path& path) {
  const Descriptor file(path);
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_on_file("read", path, errno);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file.number(), path);

  const auto size = static_cast<std::size_t>(status.st_size);
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.number(), 0);
  if (start == MAP_FAILED) fail_on_file("read", path, errno);
  return {{static_cast<const char*>(start), size},
          {start, [size](void* mapping) { munmap(mapping, size); }}};
}

std::string read_file(const fs::path& path) { return std::string(map_file(path).bytes); }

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
