#include "model/weight_sources.h"

#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/state_file.h"
#include "formats/files.h"
#include "model/hints.h"
#include "model/model_file.h"

namespace weft {

namespace fs = std::filesystem;

bool is_weight_file(const fs::path& path) {
  return path.extension() == ".safetensors" || path.extension() == ".npz";
}

std::string checkpoint_prefix(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path.native() + ".index", ignored)) return path;
  if (path.extension() == ".index" || path.extension().native().starts_with(".data-"))
    return fs::path(path).replace_extension();
  if (!fs::is_directory(path, ignored)) return path;
  if (fs::exists(path / cat(variables_prefix, ".index"), ignored)) return path / variables_prefix;
  const std::vector<std::string> names = read_checkpoint_names(path);
  if (names.empty()) {
    fail(Code::not_found, "the folder ", quote(path.native()),
         " has neither a SavedModel's variables nor ",
         "a file \"checkpoint\"; give a prefix, which is the name of an .index file less that "
         "ending");
  }
  // TensorFlow 1 records absolute paths, which are wrong once the folder has moved.
  return path / fs::path(names.back()).filename();
}

TensorReaders open_weights(const fs::path& path) {
  if (path.extension() == ".safetensors") return open_safetensors(path);
  if (path.extension() == ".npz") return open_npz(path);
  const auto checkpoint = std::make_shared<const CheckpointReader>(checkpoint_prefix(path));
  TensorReaders readers;
  for (const auto& [key, stored] : checkpoint->tensors()) {
    if (key != object_graph_key && key != run_counts_key)
      readers[key] = [checkpoint, key = key] { return checkpoint->read(key); };
  }
  return readers;
}

void refuse_missing(const fs::path& path, const RestoreReport& report) {
  constexpr std::size_t max_listed = 10;
  std::string keys;
  for (std::size_t i = 0; i < std::min(report.missing.size(), max_listed); ++i) {
    keys += (i == 0 ? "" : ", ") + quote(report.missing[i]);
  }
  if (report.missing.size() > max_listed)
    keys += cat(" and ", report.missing.size() - max_listed, " more");
  const std::vector<std::string_view> unused(report.unused.begin(), report.unused.end());
  fail(Code::not_found, quote(path.native()), " lacks ", keys, suggest(report.missing[0], unused));
}

}  // namespace weft
