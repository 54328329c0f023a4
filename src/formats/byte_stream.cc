#include "formats/byte_stream.h"

#include <zlib.h>

#include <cerrno>
#include <system_error>

#include "formats/files.h"

namespace weft {

ByteStream::ByteStream(const std::filesystem::path& path, bool may_be_gzip) {
  // zlib passes a file that is not compressed through as it is.
  if (gzFile file = may_be_gzip ? gzopen(path.c_str(), "rbe") : nullptr) {
    gzip_.reset(file, gzclose);
    gzbuffer(file, 1 << 16);
  } else if (std::FILE* plain = may_be_gzip ? nullptr : std::fopen(path.c_str(), "rbe")) {
    plain_.reset(plain, [](std::FILE* open) { std::fclose(open); });
  } else {
    fail_on_file("read", path, errno);
  }
}

std::size_t ByteStream::read(std::span<std::byte> into) {
  int status = Z_OK;
  const std::size_t count = gzip_ ? gzfread(into.data(), 1, into.size(), gzip_.get())
                                  : std::fread(into.data(), 1, into.size(), plain_.get());
  if (gzip_) gzerror(gzip_.get(), &status);
  is_cut_short_ |= status == Z_BUF_ERROR;
  if (count == into.size()) return count;
  if (status == Z_ERRNO || (plain_ && std::ferror(plain_.get())))
    fail(Code::invalid_argument, std::generic_category().message(errno));
  if (is_cut_short_) fail(Code::data_loss, "is cut short");
  if (status != Z_OK) fail(Code::data_loss, "has damaged gzip data");
  return count;
}

std::string ByteStream::read(std::uint64_t count) {
  std::string bytes;
  for (std::size_t done = 0; done == bytes.size() && done < count;) {
    bytes.resize(std::min<std::uint64_t>(count, 2 * done + chunk_bytes));
    done += read(std::as_writable_bytes(std::span(bytes).subspan(done)));
    if (done < bytes.size()) return bytes.substr(0, done);
  }
  return bytes;
}

}  // namespace weft
