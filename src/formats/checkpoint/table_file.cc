#include "formats/checkpoint/table_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>

#include "formats/files.h"
#include "formats/input_file.h"

namespace weft {
namespace {

using leveldb::Status;

// Each block ends in its kind of compression and its checksum.
constexpr std::size_t block_trailer_bytes = 5;
constexpr int footer_bytes = 48;

class FileSource final : public leveldb::RandomAccessFile {
 public:
  explicit FileSource(const std::filesystem::path& path) : file_(path) {}

  std::size_t size() const { return file_.size(); }

  // The footer gives the places and sizes of two blocks, and alone has no checksum.
  bool has_sound_footer() const {
    if (size() < footer_bytes) return false;
    const std::string bytes = file_.read(file_.size() - footer_bytes, footer_bytes);
    google::protobuf::io::CodedInputStream footer(
        reinterpret_cast<const std::uint8_t*>(bytes.data()), footer_bytes);
    for (int i = 0; i < 4; ++i) {
      std::uint64_t number = 0;
      if (!footer.ReadVarint64(&number) || number > size()) return false;
    }
    return true;
  }

  Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
              char* room) const override {
    // LevelDB adds the trailer to a block's stated size without a check for overflow.
    if (count < block_trailer_bytes || offset > size() || count > size() - offset)
      return Status::Corruption("a block lies outside the file");
    try {
      file_.read(int64_t(offset), std::as_writable_bytes(std::span(room, count)));
    } catch (const Error& error) {
      return Status::IOError(error.message());
    }
    *result = {room, count};
    return Status::OK();
  }

 private:
  InputFile file_;
};

class StringSink final : public leveldb::WritableFile {
 public:
  Status Append(const leveldb::Slice& data) override {
    bytes.append(data.data(), data.size());
    return Status::OK();
  }
  Status Close() override { return Status::OK(); }
  Status Flush() override { return Status::OK(); }
  Status Sync() override { return Status::OK(); }

  std::string bytes;
};

// LevelDB allocates a block's stated size before it reads the block.
template <class Work>
void check(const std::filesystem::path& path, Work work) {
  Status status;
  try {
    status = work();
  } catch (const std::bad_alloc&) {
    status = Status::Corruption("a block is impossibly large");
  }
  if (status.ok()) return;
  fail(Code::data_loss, quote(path.native()), " is not a checkpoint, or is damaged (",
       status.ToString(), ')');
}

}  // namespace

struct TableFile::State {
  std::filesystem::path path;
  FileSource source{path};
  std::unique_ptr<leveldb::Table> table;
};

TableFile::TableFile(const std::filesystem::path& path) : state_(new State{path}) {
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* table = nullptr;
  check(path, [&] {
    if (!state_->source.has_sound_footer()) return Status::Corruption("it ends in no footer");
    return leveldb::Table::Open(options, &state_->source, state_->source.size(), &table);
  });
  state_->table.reset(table);
}

TableFile::~TableFile() = default;

void TableFile::scan(const std::string& first,
                     const std::function<bool(std::string_view, std::string_view)>& visit) const {
  const auto text = [](const leveldb::Slice& slice) {
    return std::string_view(slice.data(), slice.size());
  };
  check(state_->path, [&] {
    leveldb::ReadOptions options;
    options.verify_checksums = true;
    const std::unique_ptr<leveldb::Iterator> row(state_->table->NewIterator(options));
    row->Seek(first);
    while (row->Valid() && row->status().ok() && visit(text(row->key()), text(row->value())))
      row->Next();
    return row->status();
  });
}

void write_table(const std::filesystem::path& path,
                 const std::map<std::string, std::string>& rows) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;
  StringSink sink;
  leveldb::TableBuilder builder(options, &sink);
  try {
    for (const auto& [key, value] : rows) builder.Add(key, value);
  } catch (...) {
    // Or its destructor aborts.
    builder.Abandon();
    throw;
  }
  check(path, [&] { return builder.Finish(); });
  replace_file(path, sink.bytes);
}

}  // namespace weft
