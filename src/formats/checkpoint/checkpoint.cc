#include "formats/checkpoint/checkpoint.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "formats/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

bool is_readable(DType dtype) { return is_bytes(dtype) || dtype == DType::string; }

// Only the last part of the pattern may have wildcards.
std::set<fs::path> matching_files(const std::string& pattern, const FileGuard& guard) {
  std::error_code error;
  const fs::path path = guard(pattern);
  if (fs::is_regular_file(path, error)) return {path};
  std::set<fs::path> files;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error), end;
       !error && entry != end; entry.increment(error)) {
    if (fnmatch(path.filename().c_str(), entry->path().filename().c_str(), 0) != 0) continue;
    if (entry->is_regular_file(error)) files.insert(guard(entry->path()));
  }
  return files;
}

TensorSlice with_sizes(const TensorSlice& slice, const Shape& whole) {
  return {slice.starts, shape_within(slice, whole).dims()};
}

Tensor assemble(const StoredTensor& stored, const TensorSlice& wanted) {
  std::vector<std::pair<const StoredTensor::Part*, TensorSlice>> overlaps;
  int64_t covered = 0;
  for (const StoredTensor::Part& part : stored.parts) {
    const TensorSlice held = with_sizes(part.slice, stored.shape);
    if (held == wanted) return part.read();
    if (const std::optional<TensorSlice> common = overlap(held, wanted)) {
      overlaps.emplace_back(&part, *common);
      covered = add_sizes(covered, product(common->lengths));
    }
  }
  if (covered != product(wanted.lengths)) {
    fail(Code::data_loss, "its saved slices hold ", covered, " of the ", product(wanted.lengths),
         " elements that are needed");
  }
  Tensor result;
  for (const auto& [part, common] : overlaps) {
    const Tensor source = part->read();
    if (!result) result = Tensor(stored.dtype, wanted.lengths);
    copy_box(common, source, part->slice.starts, result, wanted.starts);
  }
  return result ? result : Tensor(stored.dtype, wanted.lengths);
}

}  // namespace

CheckpointReader::CheckpointReader(std::string prefix, const FileGuard& guard)
    : prefix_(std::move(prefix)) {
  if (std::error_code ignored; fs::exists(guard(prefix_ + ".index"), ignored)) {
    tensors_ = open_bundle(prefix_, guard);
    return;
  }
  const std::set<fs::path> files = matching_files(prefix_, guard);
  if (files.empty()) {
    fail(Code::not_found, "there is no checkpoint with the prefix ", quote(prefix_), ": ",
         quote(prefix_ + ".index"), " does not exist");
  }
  for (const fs::path& file : files) add_slice_file(file, tensors_);
}

Tensor CheckpointReader::read(const std::string& key, const std::optional<SliceSpec>& spec) const {
  const auto found = tensors_.find(key);
  if (found == tensors_.end()) {
    std::vector<std::string_view> keys;
    for (const auto& [other, stored] : tensors_) keys.push_back(other);
    fail(Code::not_found, "the checkpoint ", quote(prefix_), " has no key ", quote(key),
         suggest(key, keys));
  }
  const StoredTensor& stored = found->second;
  try {
    if (!is_readable(stored.dtype)) fail(Code::unimplemented, "weft cannot read its dtype");
    require(!spec || spec->whole == stored.shape, "it has the shape ", stored.shape, ", not ",
            spec ? spec->whole : Shape());
    return assemble(
        stored, with_sizes(spec ? spec->slice : TensorSlice::whole(stored.shape), stored.shape));
  } catch (const Error& error) {
    throw located(key, error);
  }
}

void CheckpointReader::verify() const {
  for (const auto& [key, stored] : tensors_) {
    if (!is_readable(stored.dtype)) continue;
    try {
      for (const auto& part : stored.parts) part.verify ? part.verify() : void(part.read());
    } catch (const Error& error) {
      throw located(key, error);
    }
  }
}

Error CheckpointReader::located(const std::string& key, const Error& error) const {
  return {error.code(),
          cat(quote(key), " in the checkpoint ", quote(prefix_), ": ", error.message())};
}

void check_savable(std::span<const TensorToSave> tensors) {
  std::map<std::string_view, std::vector<const TensorToSave*>> earlier;
  for (const TensorToSave& item : tensors) {
    const auto& [key, tensor, spec] = item;
    require(!key.empty() && key[0] != '\0', "a checkpoint cannot have the key ", quote(key));
    require(!is_handle(tensor.dtype()), quote(key), " is a ", tensor.dtype(),
            ", which cannot be saved");
    if (spec) {
      const Shape shape = shape_within(spec->slice, spec->whole);
      require(shape == tensor.shape(), quote(key), " is ", type_text(tensor),
              ", but its slice has the shape ", shape);
    }
    for (const TensorToSave* other : earlier[key]) {
      require(spec && other->spec, quote(key), " is saved twice");
      require(other->spec->whole == spec->whole && other->tensor.dtype() == tensor.dtype(),
              "the slices of ", quote(key), " disagree on its dtype or shape");
      require(!overlap(with_sizes(spec->slice, spec->whole),
                       with_sizes(other->spec->slice, spec->whole)),
              "the slices of ", quote(key), " overlap");
    }
    earlier[key].push_back(&item);
  }
}

}  // namespace weft
