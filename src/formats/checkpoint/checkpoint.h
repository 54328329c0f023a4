#pragma once

// TensorFlow's checkpoints. A bundle is "PREFIX.index" and "PREFIX.data-00000-of-00001" and so on.
// Before 2016 a checkpoint was a single file, or several that a pattern such as "model-*" names.

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/checkpoint/slice.h"
#include "weft/error.h"

namespace weft {

// Sees the name of each file before it is touched, and gives the path to use, or throws.
using FileGuard = std::function<std::filesystem::path(const std::string& name)>;
inline std::filesystem::path any_file(const std::string& name) { return name; }

struct StoredTensor {
  struct Part {
    TensorSlice slice;
    std::function<Tensor()> read;
    // Throws as `read` would, but holds little at a time. Empty if only `read` can tell.
    std::function<void()> verify;
  };

  // `unknown` for one that weft does not have.
  DType dtype = DType::unknown;
  Shape shape;
  std::vector<Part> parts;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Reads tensors one at a time, and verifies their checksums. Thread-safe.
class CheckpointReader {
 public:
  // Throws NOT_FOUND if there is no checkpoint of either format.
  explicit CheckpointReader(std::string prefix, const FileGuard& guard = any_file);

  const StoredTensors& tensors() const { return tensors_; }
  // All of a tensor or a slice of it, however it was partitioned when it was saved.
  Tensor read(const std::string& key, const std::optional<SliceSpec>& spec = {}) const;
  // Throws DATA_LOSS or NOT_FOUND unless every tensor that weft can read is whole.
  void verify() const;

 private:
  Error located(const std::string& key, const Error& error) const;

  std::string prefix_;
  StoredTensors tensors_;
};

struct TensorToSave {
  std::string key;
  Tensor tensor;
  // If `tensor` is only a part of what `key` names.
  std::optional<SliceSpec> spec;
};

// Throws if keys or slices repeat, or if the parts of one tensor do not agree.
void check_savable(std::span<const TensorToSave> tensors);

// Writes one shard, in a folder that it creates if need be. At every moment `prefix` is either the
// old checkpoint or the new one.
void write_bundle(const std::string& prefix, std::span<const TensorToSave> tensors,
                  const FileGuard& guard = any_file);
// Moves the shards of several bundles into one.
void merge_bundles(std::span<const std::string> sources, const std::string& prefix,
                   const FileGuard& guard);
// Whatever is not there is skipped.
void remove_bundle(const std::string& prefix);

// The format before bundles.
void write_slice_file(const std::filesystem::path& path, std::span<const TensorToSave> tensors);

// What CheckpointReader uses for each format.
StoredTensors open_bundle(const std::string& prefix, const FileGuard& guard);
void add_slice_file(const std::filesystem::path& path, StoredTensors& tensors);

}  // namespace weft
