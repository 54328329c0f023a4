#include "formats/tfrecord.h"

#include <zlib.h>

#include <cstring>
#include <optional>
#include <utility>

#include "formats/byte_stream.h"
#include "formats/checksum.h"
#include "formats/files.h"
#include "weft/sources.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t length_bytes = 8, checksum_bytes = 4, header_bytes = 12;
constexpr std::uint64_t max_record_bytes = 1 << 30;

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string checksum_of(std::string_view bytes) {
  Checksum checksum;
  checksum.add(bytes);
  return bytes_of(checksum.masked());
}

bool is_header(std::string_view bytes) {
  return bytes.size() == header_bytes &&
         bytes.substr(length_bytes) == checksum_of(bytes.substr(0, length_bytes));
}

ByteStream open_records(const fs::path& path) {
  ByteStream plain(path, false);
  const std::string start = naming_file(path, [&] { return plain.read(header_bytes); });
  // A record's length can begin as compressed data does.
  if (start.size() < 2 || is_header(start)) return ByteStream(path, false);
  const unsigned mark = std::uint8_t(start[0]) << 8 | std::uint8_t(start[1]);
  // RFC 1950: deflate, and a check.
  const bool is_zlib = (mark & 0x8F00) == 0x0800 && mark % 31 == 0;
  return is_zlib ? ByteStream::of_zlib(path) : ByteStream(path);
}

class RecordReader {
 public:
  explicit RecordReader(const fs::path& path) : path_(path), stream_(open_records(path)) {}

  std::optional<std::string> next() {
    try {
      return read();
    } catch (const Error& error) {
      fail(error.code(), quote(path_.native()), ", in the record at offset ", offset_, ": ",
           error.message());
    }
  }

 private:
  std::optional<std::string> read() {
    const std::string header = stream_.read(header_bytes);
    if (header.empty()) return std::nullopt;
    if (header.size() < header_bytes) fail(Code::data_loss, "is cut short");
    if (!is_header(header))
      fail(Code::data_loss, "the length is damaged",
           offset_ == 0 ? ", or this is not a TFRecord file" : "");
    std::uint64_t length = 0;
    std::memcpy(&length, header.data(), length_bytes);
    if (length > max_record_bytes)
      fail(Code::resource_exhausted, "has ", length, " bytes, over the limit of ",
           max_record_bytes);
    std::string record = stream_.read(length);
    const std::string checksum = stream_.read(checksum_bytes);
    if (checksum.size() < checksum_bytes) fail(Code::data_loss, "is cut short");
    if (checksum != checksum_of(record)) fail(Code::data_loss, "the data is damaged");
    offset_ += header_bytes + length + checksum_bytes;
    return record;
  }

  fs::path path_;
  ByteStream stream_;
  // After any decompression.
  std::uint64_t offset_ = 0;
};

struct FileSequence {
  Tensors operator()() {
    std::vector<std::string> records;
    for (std::size_t bytes = 0; bytes < chunk_bytes && (reader || opened < files.size());) {
      if (!reader) reader.emplace(files[opened++]);
      if (std::optional<std::string> record = reader->next()) {
        bytes += sizeof(std::string) + record->size();
        records.push_back(std::move(*record));
      } else {
        reader.reset();
      }
    }
    if (records.empty()) return {};
    const Tensor column(DType::string, {std::ssize(records)});
    std::ranges::move(records, column.data<std::string>().begin());
    return {column};
  }

  std::vector<fs::path> files;
  std::size_t opened = 0;
  std::optional<RecordReader> reader;
};

}  // namespace

std::string framed(std::string_view record) {
  require(record.size() <= max_record_bytes, "a record of ", record.size(),
          " bytes is over the limit of ", max_record_bytes);
  const std::string length = bytes_of<std::uint64_t>(record.size());
  return cat(length, checksum_of(length), record, checksum_of(record));
}

Source tfrecord_source(std::vector<fs::path> files) {
  require(!files.empty(), "there must be at least one TFRecord file");
  // Better now than hours into training.
  for (const fs::path& file : files) {
    require_rereadable(file);
    const ByteStream readable(file, false);
  }
  return {{{"record", DType::string}}, [files = std::move(files)] { return FileSequence{files}; }};
}

struct TfRecordWriter::State {
  explicit State(const fs::path& path) : file(path), compresses(path.extension() == ".gz") {
    constexpr int gzip_window = 15 + 16, memory_level = 8;
    if (deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
      fail(Code::resource_exhausted, "there is no memory for gzip");
  }
  ~State() { deflateEnd(&gzip); }

  const int exceptions_at_start = std::uncaught_exceptions();

  void flush(int mode) {
    std::string bytes = std::exchange(pending, {});
    if (!compresses) return file.write(bytes);
    gzip.next_in = reinterpret_cast<Bytef*>(bytes.data());
    gzip.avail_in = static_cast<uInt>(bytes.size());
    std::string block(chunk_bytes, '\0');
    do {
      gzip.next_out = reinterpret_cast<Bytef*>(block.data());
      gzip.avail_out = chunk_bytes;
      deflate(&gzip, mode);
      file.write(std::string_view(block).substr(0, chunk_bytes - gzip.avail_out));
    } while (gzip.avail_out == 0);
  }

  FileReplacement file;
  bool compresses;
  z_stream gzip{};
  std::string pending;
};

TfRecordWriter::TfRecordWriter(const fs::path& file) : state_(std::make_unique<State>(file)) {}
TfRecordWriter::~TfRecordWriter() noexcept(false) {
  if (state_ && std::uncaught_exceptions() == state_->exceptions_at_start) close();
}

void TfRecordWriter::write(std::string_view record) {
  if (!state_)
    fail(Code::failed_precondition, "the TFRecord file is closed, or a write to it failed");
  state_->pending += framed(record);
  if (state_->pending.size() < chunk_bytes) return;
  // A file with a gap must never be committed.
  std::unique_ptr<State> state = std::move(state_);
  state->flush(Z_NO_FLUSH);
  state_ = std::move(state);
}

void TfRecordWriter::close() {
  if (!state_)
    fail(Code::failed_precondition, "the TFRecord file is closed, or a write to it failed");
  const std::unique_ptr<State> state = std::move(state_);
  state->flush(Z_FINISH);
  state->file.commit();
}

}  // namespace weft
