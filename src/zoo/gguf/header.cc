// The start of a GGUF file: its metadata, and the list of its tensors.

#include <bit>

#include "zoo/gguf/contents.h"
#include "zoo/gguf/cursor.h"

namespace weft::zoo {
namespace gguf {
namespace {

using std::int64_t, std::uint32_t, std::uint64_t;

constexpr std::string_view magic = "GGUF";
constexpr uint64_t max_entries = 1 << 16, max_name = 1024, max_text = 16 << 20,
                   max_header = 256 << 20, max_numbers = 1 << 22;

enum class Kind : std::uint8_t { integer, real, flag, text, array };
constexpr const char* kind_names[] = {"an integer", "a number", "a bool", "a string", "an array"};

struct ValueType {
  Kind kind;
  // These two are for numbers and bools.
  uint64_t bytes = 0;
  double (*read)(Cursor&) = nullptr;
};

template <class Number>
constexpr ValueType scalar(Kind kind = Kind::integer) {
  return {kind, sizeof(Number), [](Cursor& at) { return double(at.number<Number>()); }};
}

// By their numbers in the file.
constexpr ValueType value_types[] = {scalar<std::uint8_t>(),
                                     scalar<std::int8_t>(),
                                     scalar<std::uint16_t>(),
                                     scalar<std::int16_t>(),
                                     scalar<uint32_t>(),
                                     scalar<std::int32_t>(),
                                     scalar<float>(Kind::real),
                                     scalar<std::uint8_t>(Kind::flag),
                                     {Kind::text},
                                     {Kind::array},
                                     scalar<uint64_t>(),
                                     scalar<int64_t>(),
                                     scalar<double>(Kind::real)};

// Reads the value of one key, which its errors name.
class ValueReader {
 public:
  ValueReader(const Contents& contents, std::string_view key, Cursor& at)
      : contents_(contents), key_(key), at_(at) {}

  const ValueType& type() {
    const auto number = at_.number<uint32_t>();
    expect(number < std::size(value_types), "has the unknown type ", number);
    return value_types[number];
  }

  const ValueType& type(Kind wanted) {
    const ValueType& found = type();
    expect(found.kind == wanted || (found.kind == Kind::integer && wanted == Kind::real), "has ",
           kind_names[int(found.kind)], " where ", kind_names[int(wanted)], " should be");
    return found;
  }

  uint64_t count(uint64_t limit) {
    const auto count = at_.number<uint64_t>();
    expect(count <= limit, "has ", count, " elements, and the limit is ", limit);
    return count;
  }

  void skip(const ValueType& of, uint64_t values = 1, int depth = 0) {
    expect(depth <= 8, "has arrays nested too deep");
    at_.skip(values * of.bytes);
    for (uint64_t i = 0; i < values && !of.read && at_.position() <= max_header; ++i) {
      if (of.kind == Kind::text) {
        at_.skip(at_.number<uint64_t>());
      } else {
        const ValueType& element = type();
        skip(element, count(max_header), depth + 1);
      }
    }
    expect(at_.position() <= max_header, "goes past the limit of ", max_header,
           " bytes of metadata");
  }

  template <class... Parts>
  void expect(bool holds, const Parts&... message) const {
    if (!holds) contents_.expect(false, "the key ", quote(key_), " ", message...);
  }

 private:
  const Contents& contents_;
  std::string_view key_;
  Cursor& at_;
};

template <class Read>
auto read_value(const Contents& contents, std::string_view key, const Read& read)
    -> std::optional<std::invoke_result_t<Read, ValueReader&, Cursor&>> {
  const auto found = contents.values.find(key);
  if (found == contents.values.end()) return std::nullopt;
  Cursor at(contents.file, found->second);
  ValueReader value(contents, key, at);
  return read(value, at);
}

void read_version(const Contents& contents, Cursor& at) {
  const std::filesystem::path& path = contents.file.path();
  require(contents.file.size() >= magic.size() && at.take(magic.size()) == magic, path,
          " is not a GGUF file");
  const auto version = at.number<uint32_t>();
  if (version != 0 && version % (1 << 24) == 0)
    fail(Code::unimplemented, path, " is big-endian, which is not supported");
  if (version != 2 && version != 3)
    fail(Code::unimplemented, path, " is of GGUF version ", version, "; 2 and 3 are supported");
}

void read_keys(Contents& contents, Cursor& at, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const std::string key(at.text(max_name));
    ValueReader value(contents, key, at);
    value.expect(contents.values.emplace(key, at.position()).second, "is there twice");
    value.skip(value.type());
  }
}

void read_tensor_entry(Contents& contents, Cursor& at) {
  const std::string name(at.text(max_name)), subject = "the tensor " + quote(name);
  const auto rank = at.number<uint32_t>();
  contents.expect(rank <= 4, subject, " has ", rank, " axes, and the limit is 4");
  Dims dims(rank);
  StoredTensor stored{.index = contents.tensors.size()};
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const auto size = at.number<int64_t>();
    contents.expect(size > 0 && size <= (int64_t{1} << 48) / (stored.rows * stored.columns),
                    subject, " cannot have an axis of ", size);
    (axis == 0 ? stored.columns : stored.rows) *= size;
    dims[rank - 1 - axis] = size;
  }
  const auto id = at.number<uint32_t>();
  const Format* format = format_numbered(id);
  if (format && format->is_supported()) {
    contents.expect(stored.columns % format->block_weights == 0, subject, " has rows of ",
                    stored.columns, ", but ", format->name, " has blocks of ",
                    format->block_weights);
    stored.format = format;
  }
  stored.offset = at.number<uint64_t>();
  contents.expect(contents.stored.emplace(name, stored).second, subject, " is there twice");
  contents.tensors.push_back({name, Shape(dims), format ? cat(format->name) : cat("type ", id),
                              format && format->is_quantized()});
}

// Makes their offsets count from the start of the file.
void place_tensors(Contents& contents, uint64_t start) {
  const uint64_t size = contents.file.size(), room = size - std::min(size, start);
  uint64_t total = 0;
  for (const GgufTensor& tensor : contents.tensors) {
    StoredTensor& stored = contents.stored.at(tensor.name);
    const uint64_t bytes = stored.format ? stored.rows * stored.row_bytes() : 0;
    contents.expect(stored.offset <= room && bytes <= room - stored.offset,
                    "it is cut short or damaged: the tensor ", quote(tensor.name),
                    " goes past its end, at byte ", size);
    stored.offset += start;
    total += bytes;
  }
  // Or a small file could fill any memory.
  contents.expect(total <= room, "its tensors overlap");
}

}  // namespace
}  // namespace gguf

using namespace gguf;

GgufFile::GgufFile(const std::filesystem::path& path) {
  const auto contents = std::make_shared<Contents>(path);
  contents_ = contents;
  Cursor at(contents->file, 0, 64 << 10);
  read_version(*contents, at);
  const auto tensors = at.number<uint64_t>(), keys = at.number<uint64_t>();
  contents->expect(std::max(tensors, keys) <= max_entries, "it has ", tensors, " tensors and ",
                   keys, " keys, and the limit for each is ", max_entries);
  read_keys(*contents, at, keys);
  if (const int64_t parts = integer("split.count").value_or(1); parts > 1)
    fail(Code::unimplemented, path, " is one of ", parts,
         " parts; join them with `llama-gguf-split --merge`");
  for (uint64_t i = 0; i < tensors; ++i) read_tensor_entry(*contents, at);
  const int64_t alignment = integer("general.alignment").value_or(32);
  contents->expect(alignment > 0 && std::has_single_bit(uint64_t(alignment)), "its alignment, ",
                   alignment, ", is no power of two");
  place_tensors(*contents, (at.position() + alignment - 1) / alignment * alignment);
}

bool GgufFile::is_one(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const ReadOnlyFile file(path);
  return file.size() >= magic.size() && Cursor(file, 0, 0).take(magic.size()) == magic;
}

const std::filesystem::path& GgufFile::path() const { return contents_->file.path(); }

std::optional<int64_t> GgufFile::integer(std::string_view key) const {
  return read_value(*contents_, key, [](ValueReader& value, Cursor& at) {
    const double number = value.type(Kind::integer).read(at);
    value.expect(number > -0x1p53 && number < 0x1p53, "is too large");
    return int64_t(number);
  });
}

std::optional<double> GgufFile::number(std::string_view key) const {
  return read_value(*contents_, key,
                    [](ValueReader& value, Cursor& at) { return value.type(Kind::real).read(at); });
}

std::optional<bool> GgufFile::flag(std::string_view key) const {
  return read_value(*contents_, key, [](ValueReader& value, Cursor& at) {
    return value.type(Kind::flag).read(at) != 0;
  });
}

std::optional<std::string> GgufFile::text(std::string_view key) const {
  return read_value(*contents_, key, [](ValueReader& value, Cursor& at) {
    value.type(Kind::text);
    return std::string(at.text(max_text));
  });
}

std::optional<std::vector<double>> GgufFile::numbers(std::string_view key) const {
  return read_value(*contents_, key, [](ValueReader& value, Cursor& at) {
    value.type(Kind::array);
    const ValueType& type = value.type(Kind::real);
    std::vector<double> numbers(value.count(max_numbers));
    for (double& number : numbers) number = type.read(at);
    return numbers;
  });
}

bool GgufFile::for_each_text(std::string_view key,
                             const std::function<void(std::string_view)>& visit) const {
  const auto read = [&](ValueReader& value, Cursor& at) {
    value.type(Kind::array);
    value.type(Kind::text);
    for (uint64_t left = value.count(max_header); left > 0; --left) visit(at.text(max_text));
    return true;
  };
  return read_value(*contents_, key, read).has_value();
}

const std::vector<GgufTensor>& GgufFile::tensors() const { return contents_->tensors; }

const GgufTensor* GgufFile::find(std::string_view name) const {
  const auto found = contents_->stored.find(name);
  return found == contents_->stored.end() ? nullptr : &contents_->tensors[found->second.index];
}

}  // namespace weft::zoo
