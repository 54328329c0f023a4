#include "formats/proto_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <exception>
#include <limits>

#include "formats/files.h"
#include "formats/input_file.h"
#include "proto/weft/graph.pb.h"

namespace weft {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t max_message_bytes = std::numeric_limits<int>::max();
constexpr int max_nesting = 100;

// Among the first bytes of a binary message are tags and lengths that no text has.
bool is_text(std::string_view bytes) {
  return std::ranges::none_of(bytes.substr(0, 4096), [](unsigned char byte) {
    return byte < ' ' && (byte < '\t' || byte > '\r');
  });
}

class FirstError final : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int column, const std::string& message) override {
#else
  void RecordError(int line, int column, absl::string_view message) override {
#endif
    if (text.empty())
      text = cat("line ", line + 1, ", column ", column + 1, ": ", std::string(message));
  }

  std::string text;
};

// Writes through to a file, so that the bytes of a large message are never all in memory.
class FileSink final : public pb::io::CopyingOutputStream {
 public:
  explicit FileSink(FileReplacement& file) : file_(file) {}

  // An exception must not pass through protobuf, so it waits for `rethrow`.
  bool Write(const void* bytes, int size) override {
    try {
      file_.write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    } catch (...) {
      error_ = std::current_exception();
    }
    return !error_;
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  FileReplacement& file_;
  std::exception_ptr error_;
};

// Protobuf writes any bytes in a `string` field, but reads only UTF-8.
void require_utf8_names(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const bool is_name = field->type() == pb::FieldDescriptor::TYPE_STRING;
    if (!is_name && !field->message_type()) continue;
    const bool is_list = field->is_repeated();
    for (int i = 0; i < (is_list ? reflection.FieldSize(message, field) : 1); ++i) {
      if (!is_name) {
        require_utf8_names(is_list ? reflection.GetRepeatedMessage(message, field, i)
                                   : reflection.GetMessage(message, field));
        continue;
      }
      const std::string name = is_list ? reflection.GetRepeatedString(message, field, i)
                                       : reflection.GetString(message, field);
      try {
        std::ignore = nlohmann::json(name).dump();
      } catch (const nlohmann::json::exception&) {
        fail(Code::invalid_argument, "cannot save the name ", quote(name), ": it is not UTF-8");
      }
    }
  }
}

}  // namespace

bool parse_binary_proto(std::string_view bytes, pb::Message& message) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const pb::LogSilencer silencer;
#endif
  return bytes.size() <= max_message_bytes &&
         message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

void require_proto_size(std::uintmax_t bytes, std::string_view what) {
  require(bytes <= max_message_bytes, "is over the limit of 2 GiB for a ", what);
}

void parse_proto(std::string_view bytes, std::string_view what, pb::Message& message) {
  require_proto_size(bytes.size(), what);
  bytes = without_bom(bytes);
  if (!is_text(bytes)) {
    require(parse_binary_proto(bytes, message), "is not a ", what, ", or is damaged or cut short");
    return;
  }
  require(!bytes.starts_with("version https://git-lfs"), "is a Git LFS pointer, not a ", what,
          "; run \"git lfs pull\" to fetch the file itself");
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  // Graphs are edited by hand, and a misspelt "float_val" would otherwise mean zeros.
  parser.AllowUnknownField(message.GetDescriptor() != proto::GraphDef::descriptor());
  parser.SetRecursionLimit(max_nesting);
  pb::io::ArrayInputStream input(bytes.data(), static_cast<int>(bytes.size()));
  // The tokenizer reports some faults and reads on.
  if (!parser.Parse(&input, &message) || !error.text.empty()) {
    fail(Code::invalid_argument, "is not a ", what, ": ", error.text);
  }
}

void read_proto(const std::filesystem::path& path, std::string_view what, pb::Message& message) {
  if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
    const int64_t size = InputFile(path).size();
    naming_file(path, [&] { require_proto_size(size, what); });
  }
  const LoadedFile file = load_file(path);
  naming_file(path, [&] { parse_proto(file.bytes, what, message); });
}

void write_proto(const std::filesystem::path& path, const pb::Message& message) {
  if (message.ByteSizeLong() > max_message_bytes) {
    fail(Code::resource_exhausted, "cannot write ", quote(path.native()),
         ": a protocol buffer holds at most 2 GiB; keep the weights in variables");
  }
  require_utf8_names(message);
  FileReplacement file(path);
  FileSink sink(file);
  {
    pb::io::CopyingOutputStreamAdaptor stream(&sink, 1 << 16);
    if (path.native().ends_with("txt") || path.extension() == ".textproto") {
      pb::TextFormat::Printer printer;
      // They would be printed by number, which no parser reads.
      printer.SetHideUnknownFields(true);
      // It fails only if the sink does.
      std::ignore = printer.Print(message, &stream);
    } else {
      pb::io::CodedOutputStream coded(&stream);
      coded.SetSerializationDeterministic(true);
      message.SerializeWithCachedSizes(&coded);
    }
  }
  sink.rethrow();
  file.commit();
}

}  // namespace weft
