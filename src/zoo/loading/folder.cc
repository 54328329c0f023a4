// A Hugging Face folder: config.json, and one safetensors file or an index of several.

#include <set>

#include "zoo/errors.h"
#include "zoo/loading/converted.h"

namespace weft::zoo {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> shards_of(const fs::path& folder) {
  std::error_code error;
  for (const char* name : {converted_file, "model.safetensors"}) {
    if (exists(folder / name, error)) return {folder / name};
  }
  const fs::path index = folder / "model.safetensors.index.json";
  if (!exists(index, error)) {
    fail(Code::not_found, folder, " has neither model.safetensors nor ", index.filename().native(),
         ". PyTorch's pickled files are not read; save_pretrained writes these");
  }
  const Config files = Config::read(index).section("weight_map");
  std::set<fs::path> shards;
  for (const std::string& key : files.keys()) {
    const fs::path name = files.text(key);
    files.check(key, name == name.filename(), "name a file of the same folder");
    shards.insert(folder / name);
  }
  return {shards.begin(), shards.end()};
}

// The first BERT checkpoints have TensorFlow's names for these.
std::string modern(const std::string& name) {
  const std::string stem = name.substr(0, name.rfind('.'));
  return name.ends_with("LayerNorm.gamma")  ? stem + ".weight"
         : name.ends_with("LayerNorm.beta") ? stem + ".bias"
                                            : name;
}

class Folder : public Checkpoint {
 public:
  explicit Folder(const fs::path& folder) : config_(Config::read(folder / "config.json")) {
    config_.support("quantization_config", !config_.has("quantization_config"));
    for (const fs::path& shard : shards_of(folder)) {
      const SafetensorsFile file(shard);
      for (const std::string& name : file.names())
        tensors_.emplace(modern(name), Entry{file, name});
      if (shard.filename() == converted_file) converted_.emplace(file, read_format(file));
    }
  }

  const Config& config() const override { return config_; }

  std::optional<Shape> shape(const std::string& name) const override {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) return {};
    return found->second.file.shape(found->second.name);
  }

  DType dtype(const std::string& name) const override {
    const Entry& entry = tensors_.at(name);
    return entry.file.dtype(entry.name);
  }

  void read(const std::string& name, std::int64_t first, const Tensor& into) const override {
    const Entry& entry = tensors_.at(name);
    entry.file.read_rows(entry.name, first, into);
  }

  std::optional<WeightFormat> converted_to() const override {
    return converted_ ? std::optional(converted_->second) : std::nullopt;
  }

  std::vector<HostMatrix> ready(const MatrixRequest& request, Arena& arena) const override {
    std::vector<HostMatrix> matrices;
    if (converted_) matrices.push_back(read_matrix(converted_->first, request, arena));
    return matrices;
  }

 private:
  struct Entry {
    SafetensorsFile file;
    std::string name;
  };

  Config config_;
  std::map<std::string, Entry> tensors_;
  std::optional<std::pair<SafetensorsFile, WeightFormat>> converted_;
};

}  // namespace

std::unique_ptr<Checkpoint> open_folder(const fs::path& folder) {
  return std::make_unique<Folder>(folder);
}

}  // namespace weft::zoo
