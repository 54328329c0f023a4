// Writing an ONNX file, with its weights in it or beside it.

#include <absl/strings/str_format.h>
#include <farmhash.h>

#include "core/dims.h"
#include "formats/files.h"
#include "import/onnx/file.h"

namespace weft::onnx {
namespace {

namespace fs = std::filesystem;

// Smaller tensors may set shapes, which other programs read only from the model's own file.
constexpr int64_t min_external_bytes = 1024;
constexpr int64_t external_alignment = 4096;

std::string data_prefix(const fs::path& path) { return path.filename().native() + ".weights-"; }

std::string data_name(const File& file, const fs::path& path) {
  std::string hashes;
  for (const auto& [index, tensor] : file.weights) {
    const std::string_view bytes = as_text(tensor.bytes());
    hashes += cat(util::Fingerprint64(bytes.data(), bytes.size()), ' ');
  }
  return data_prefix(path) + absl::StrFormat("%016x", util::Fingerprint64(hashes));
}

void refer(wire::Tensor& tensor, const std::string& name, int64_t offset, int64_t length) {
  tensor.set_is_external(true);
  for (const auto& [key, value] :
       {std::pair{"location", name}, {"offset", cat(offset)}, {"length", cat(length)}}) {
    wire::Tensor::Entry& entry = *tensor.add_external();
    entry.set_key(key);
    entry.set_value(value);
  }
}

void write_data(const File& file, const fs::path& path, wire::Graph& graph) {
  FileReplacement data(path);
  int64_t end = 0;
  for (const auto& [index, tensor] : file.weights) {
    const std::string_view bytes = as_text(tensor.bytes());
    if (std::ssize(bytes) < min_external_bytes) continue;
    const int64_t offset = round_up(end, external_alignment);
    data.write(std::string(offset - end, '\0'));
    data.write(bytes);
    refer(*graph.mutable_initializers(index), path.filename(), offset, std::ssize(bytes));
    end = offset + std::ssize(bytes);
  }
  data.commit();
}

void remove_earlier_data(const fs::path& path, const std::string& kept) {
  std::error_code error;
  for (fs::directory_iterator entry(fs::absolute(path, error).parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string prefix = data_prefix(path);
    const bool is_ours = name.starts_with(prefix) && name.size() == prefix.size() + 16 &&
                         name.find_first_not_of("0123456789abcdef", prefix.size()) == name.npos;
    if (std::error_code ignored; is_ours && name != kept) fs::remove(entry->path(), ignored);
  }
}

}  // namespace

void write_onnx(const File& file, const fs::path& path, int64_t max_bytes) {
  wire::Model model = file.model;
  auto total = static_cast<int64_t>(model.ByteSizeLong());
  for (const auto& [index, tensor] : file.weights) total += std::ssize(tensor.bytes());
  const std::string data = total > max_bytes ? data_name(file, path) : "";
  if (!data.empty()) write_data(file, path.parent_path() / data, *model.mutable_graph());
  for (const auto& [index, tensor] : file.weights) {
    wire::Tensor& message = *model.mutable_graph()->mutable_initializers(index);
    if (!message.is_external()) message.set_raw(tensor.bytes().data(), tensor.bytes().size());
  }
  if (model.ByteSizeLong() > INT32_MAX)
    fail(Code::resource_exhausted, "cannot write ", quote(path.native()),
         ": it would be over 2 GiB");
  replace_file(path, model.SerializeAsString());
  remove_earlier_data(path, data);
}

}  // namespace weft::onnx
