// Reading an ONNX file without holding its weights twice.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <climits>
#include <functional>

#include "core/dtypes.h"
#include "formats/files.h"
#include "formats/input_file.h"
#include "import/onnx/file.h"
#include "import/onnx/tensors.h"

namespace weft::onnx {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;
using Format = pb::internal::WireFormatLite;

void require_intact(bool holds) {
  require(holds, "is not an ONNX model, or is damaged or cut short");
}

// Parses `bytes` into `message`, but hands each field of that number to `take` instead.
void parse_but(int number, std::string_view bytes, pb::MessageLite& message,
               const std::function<void(std::string_view)>& take) {
  pb::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
  std::string rest;
  for (std::size_t start = 0; start < bytes.size(); start = input.CurrentPosition()) {
    const std::uint32_t tag = input.ReadTag();
    if (int size = 0; tag == Format::MakeTag(number, Format::WIRETYPE_LENGTH_DELIMITED)) {
      require_intact(input.ReadVarintSizeAsInt(&size) && input.Skip(size));
      take(bytes.substr(input.CurrentPosition() - size, size));
    } else {
      require_intact(Format::SkipField(&input, tag));
      rest += bytes.substr(start, input.CurrentPosition() - start);
    }
  }
  require_intact(message.MergeFromString(rest));
}

class Reader {
 public:
  explicit Reader(const fs::path& path) : path_(path) {}

  File run() && {
    const auto own = std::make_shared<const InputFile>(path_);
    parse(own);
    wire::Graph& graph = *file_.model.mutable_graph();
    require(file_.model.has_ir_version() && graph.outputs_size() > 0,
            "is not an ONNX model, or has no outputs");
    for (int i = 0; i < graph.initializers_size(); ++i) {
      wire::Tensor& tensor = *graph.mutable_initializers(i);
      naming(tensor, [&] { read_initializer(tensor, i); });
    }
    bring_in(graph);
    for (wire::Function& function : *file_.model.mutable_functions()) {
      for (wire::Node& node : *function.mutable_nodes()) bring_in(*node.mutable_attributes());
      bring_in(*function.mutable_defaults());
    }
    return std::move(file_);
  }

 private:
  struct Extent {
    std::shared_ptr<const InputFile> file;
    int64_t offset = 0;
    int64_t length = 0;
  };

  void parse(const std::shared_ptr<const InputFile>& own) {
    const MappedFile content = map_file(path_);
    require(!content.bytes.starts_with("version https://git-lfs"),
            "is Git LFS's pointer to a model; get the model with \"git lfs pull\"");
    if (content.bytes.size() > INT_MAX)
      fail(Code::resource_exhausted, "is over 2 GiB; ONNX keeps such weights as external data");
    wire::Graph& graph = *file_.model.mutable_graph();
    const auto take_initializer = [&](std::string_view bytes) {
      const int index = graph.initializers_size();
      parse_but(wire::Tensor::kRawFieldNumber, bytes, *graph.add_initializers(),
                [&](std::string_view raw) {
                  extents_[index] = {own, raw.data() - content.bytes.data(), std::ssize(raw)};
                });
    };
    parse_but(wire::Model::kGraphFieldNumber, content.bytes, file_.model,
              [&](std::string_view bytes) {
                parse_but(wire::Graph::kInitializersFieldNumber, bytes, graph, take_initializer);
              });
  }

  static void naming(const wire::Tensor& tensor, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      fail(error.code(), "the tensor ", quote(tensor.name()), ": ", error.message());
    }
  }

  void read_initializer(wire::Tensor& tensor, int index) {
    const ElementType& type = element_type(tensor.element_type());
    const Extent extent = tensor.is_external() ? external_extent(tensor) : extents_[index];
    if (extent.file) {
      require(extent.length == stored_bytes(tensor), "has ", extent.length, " bytes, but ",
              type.name, shape_of(tensor), " takes ", stored_bytes(tensor));
    }
    if (type.narrow_bits || !is_bytes(type.dtype)) {
      if (extent.file) set_raw(tensor, extent);
      return;
    }
    file_.weights[index] = extent.file
                               ? extent.file->read(extent.offset, type.dtype, shape_of(tensor))
                               : to_tensor(tensor);
    clear_elements(tensor);
  }

  static void set_raw(wire::Tensor& tensor, const Extent& extent) {
    clear_elements(tensor);
    tensor.set_raw(extent.file->read(extent.offset, extent.length));
  }

  Extent external_extent(const wire::Tensor& tensor) {
    Extent extent{.length = stored_bytes(tensor)};
    for (const wire::Tensor::Entry& entry : tensor.external()) {
      if (entry.key() == "location") extent.file = open_beside(entry.value());
      if (entry.key() != "offset" && entry.key() != "length") continue;
      require(absl::SimpleAtoi(entry.value(),
                               entry.key() == "offset" ? &extent.offset : &extent.length),
              "its ", entry.key(), " is not a number: ", quote(entry.value()));
    }
    require(extent.file != nullptr, "is external, but names no file");
    return extent;
  }

  // A link may lead to where the model's own file really is, as in Hugging Face's cache.
  std::shared_ptr<const InputFile> open_beside(const std::string& name) {
    if (name == last_name_ && last_file_) return last_file_;
    std::error_code error;
    const fs::path folder = fs::absolute(path_, error).parent_path();
    const fs::path real = fs::weakly_canonical(folder / name, error);
    const auto is_under = [&](const fs::path& root) {
      const fs::path relative = real.lexically_relative(root);
      return !relative.empty() && *relative.begin() != "..";
    };
    const fs::path plain = fs::path(name).lexically_normal();
    if (plain.empty() || plain.is_absolute() || *plain.begin() == ".." ||
        name.find('\0') != name.npos ||
        !(is_under(fs::weakly_canonical(folder, error)) ||
          is_under(fs::weakly_canonical(folder / path_.filename(), error).parent_path())))
      fail(Code::permission_denied, "its data, ", quote(name), ", is outside the model's folder");
    last_file_ = std::make_shared<const InputFile>(real);
    last_name_ = name;
    return last_file_;
  }

  void bring_in(wire::Tensor& tensor) {
    if (tensor.is_external()) naming(tensor, [&] { set_raw(tensor, external_extent(tensor)); });
  }

  void bring_in(wire::SparseTensor& tensor) {
    bring_in(*tensor.mutable_values());
    bring_in(*tensor.mutable_indices());
  }

  void bring_in(pb::RepeatedPtrField<wire::Attribute>& attributes) {
    for (wire::Attribute& attribute : attributes) {
      if (attribute.has_tensor()) bring_in(*attribute.mutable_tensor());
      if (attribute.has_sparse_tensor()) bring_in(*attribute.mutable_sparse_tensor());
      if (attribute.has_graph()) bring_in(*attribute.mutable_graph());
    }
  }

  // Protobuf bounds how deeply graphs nest.
  void bring_in(wire::Graph& graph) {
    for (wire::Tensor& tensor : *graph.mutable_initializers()) bring_in(tensor);
    for (wire::SparseTensor& tensor : *graph.mutable_sparse_initializers()) bring_in(tensor);
    for (wire::Node& node : *graph.mutable_nodes()) bring_in(*node.mutable_attributes());
  }

  const fs::path& path_;
  File file_;
  // Of the initialisers whose raw bytes are in the model's own file.
  std::map<int, Extent> extents_;
  std::string last_name_;
  std::shared_ptr<const InputFile> last_file_;
};

}  // namespace

bool is_onnx_file(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return false;
  if (absl::AsciiStrToLower(path.extension().native()) == ".onnx") return true;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) < 2) return false;
  // The first field is the format's version. A SavedModel's is 1, and ONNX's is 3 or more.
  const std::string start = InputFile(path).read(0, 2);
  return start[0] == 8 && start[1] >= 3;
}

File read_onnx(const fs::path& path) {
  // So that a missing file's error does not name it twice.
  require(InputFile(path).size() > 0, quote(path.native()), " is empty");
  return naming_file(path, [&] { return Reader(path).run(); });
}

}  // namespace weft::onnx
