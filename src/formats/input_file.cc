#include "formats/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "core/dims.h"
#include "core/tensors.h"
#include "formats/files.h"

namespace weft {

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_on_file("read", path, errno);
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail(Code::invalid_argument, "cannot read ", quote(path.native()), ": not a regular file");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::require_range(int64_t offset, int64_t count) const {
  if (offset >= 0 && count >= 0 && count <= size_ - offset) return;
  fail(Code::data_loss, quote(path_.filename().native()), " is cut short: it has ", size_,
       " bytes, but ", count, " are expected at offset ", offset);
}

void InputFile::read(int64_t offset, std::span<std::byte> into) const {
  require_range(offset, std::ssize(into));
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_, into.data(), into.size(), offset);
    if (count == 0)
      fail(Code::data_loss, quote(path_.native()), " has been cut short since it was opened");
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on_file("read", path_, errno);
    into = into.subspan(count);
    offset += count;
  }
}

std::string InputFile::read(int64_t offset, int64_t count) const {
  require_range(offset, count);
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

Tensor InputFile::read(int64_t offset, DType dtype, const Shape& shape) const {
  require_range(offset, multiply_sizes(shape.count(), static_cast<int64_t>(size_of(dtype))));
  Tensor tensor = uninitialized(dtype == boolean ? u8 : dtype, shape);
  read(offset, tensor.bytes());
  return dtype == boolean ? tensor.cast(boolean) : tensor;
}

}  // namespace weft
