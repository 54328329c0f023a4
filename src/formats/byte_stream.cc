#include "formats/byte_stream.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "formats/files.h"

namespace weft {

void require_rereadable(const std::filesystem::path& path) {
  std::error_code ignored;
  require(!is_other(path, ignored), quote(path.native()),
          " is a pipe or a device, and a source is read more than once; write it to a file");
}

struct ByteStream::Inflater {
  explicit Inflater(const std::filesystem::path& path) : file(path, false) {
    if (inflateInit(&stream) != Z_OK) fail(Code::resource_exhausted, "there is no memory for zlib");
  }
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  std::size_t read(std::span<std::byte> into) {
    std::size_t done = 0;
    while (done < into.size()) {
      if (stream.avail_in == 0) {
        input = file.read(chunk_bytes);
        stream.next_in = reinterpret_cast<Bytef*>(input.data());
        stream.avail_in = input.size();
        if (input.empty() && status == Z_STREAM_END) break;
      }
      // Files that were joined have several streams.
      if (status == Z_STREAM_END) inflateReset(&stream);
      const std::size_t room = std::min<std::size_t>(into.size() - done, chunk_bytes);
      stream.next_out = reinterpret_cast<Bytef*>(into.data() + done);
      stream.avail_out = room;
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
        fail(Code::data_loss, status == Z_BUF_ERROR ? "is cut short" : "has damaged zlib data");
      done += room - stream.avail_out;
    }
    return done;
  }

  ByteStream file;
  std::string input;
  z_stream stream{};
  int status = Z_OK;
};

ByteStream ByteStream::of_zlib(const std::filesystem::path& path) {
  const auto inflater = std::make_shared<Inflater>(path);
  ByteStream stream = inflater->file;
  stream.zlib_ = inflater;
  return stream;
}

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
  if (zlib_) return zlib_->read(into);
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
