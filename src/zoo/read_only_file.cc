#include "zoo/read_only_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "zoo/errors.h"

namespace weft::zoo {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path, int error) {
  const Code code = error == ENOENT || error == ENOTDIR ? Code::not_found
                    : error == EACCES                   ? Code::permission_denied
                                                        : Code::unavailable;
  fail(code, "cannot read ", path, ": ", std::generic_category().message(error));
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
ReadOnlyFile::ReadOnlyFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to_read(path_, errno);
  struct stat status;
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail(Code::invalid_argument, path_, " is not a regular file");
  }
  size_ = status.st_size;
}

ReadOnlyFile::~ReadOnlyFile() { close(descriptor_); }

void ReadOnlyFile::read(std::uint64_t offset, std::span<std::byte> to) const {
  while (!to.empty()) {
    const ssize_t count = pread(descriptor_, to.data(), to.size(), off_t(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_read(path_, errno);
    if (count == 0) fail(Code::data_loss, path_, " ends too soon, at byte ", offset);
    offset += count;
    to = to.subspan(count);
  }
}

std::string ReadOnlyFile::read_all(std::uint64_t limit) const {
  require(size_ <= limit, path_, " has ", size_, " bytes, and the limit is ", limit);
  std::string bytes(size_, '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace weft::zoo
