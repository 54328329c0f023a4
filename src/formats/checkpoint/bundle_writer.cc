#include <google/protobuf/io/coded_stream.h>

#include "formats/checkpoint/bundle_index.h"
#include "formats/files.h"
#include "formats/tensor_proto.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

std::string string_bytes(const Tensor& tensor, Checksum& checksum) {
  std::string bytes;
  for (const std::string& text : tensor.data<std::string>()) {
    std::uint8_t varint[10];
    bytes.append(
        varint, google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(text.size(), varint));
    checksum.add_length(text.size());
  }
  const std::size_t lengths_end = bytes.size();
  bytes += as_text(Tensor::scalar(checksum.masked()).bytes());
  for (const std::string& text : tensor.data<std::string>()) bytes += text;
  checksum.add(std::string_view(bytes).substr(lengths_end));
  return bytes;
}

void describe(DType dtype, const Shape& shape, proto::BundleEntryProto& entry) {
  entry.set_dtype(to_proto(dtype));
  entry.clear_shape();
  to_proto(shape, *entry.mutable_shape());
}

BundleIndex write_shard(const fs::path& path, std::span<const TensorToSave> tensors) {
  BundleIndex index;
  FileReplacement file(path);
  std::int64_t offset = 0;
  for (const auto& [key, tensor, spec] : tensors) {
    const bool is_part = spec && spec->slice != TensorSlice::whole(spec->whole);
    if (is_part) {
      describe(tensor.dtype(), spec->whole, index.entries[key]);
      to_proto(spec->slice, *index.entries[key].add_slices());
    }
    Checksum checksum;
    const bool has_strings = tensor.dtype() == DType::string;
    const std::string strings = has_strings ? string_bytes(tensor, checksum) : "";
    const std::string_view bytes = has_strings ? strings : as_text(tensor.bytes());
    if (!has_strings) checksum.add(bytes);
    file.write(bytes);

    proto::BundleEntryProto& entry = index.entries[is_part ? slice_key(key, spec->slice) : key];
    describe(tensor.dtype(), tensor.shape(), entry);
    entry.set_offset(offset);
    entry.set_size(std::ssize(bytes));
    entry.set_crc32c(checksum.masked());
    offset += std::ssize(bytes);
  }
  file.commit();
  return index;
}

// None if there is no checkpoint, or a damaged one.
int shard_count(const fs::path& index) {
  try {
    return read_bundle_index(index).shards;
  } catch (const Error&) {
    return 0;
  }
}

void remove_shards(const std::string& prefix, int shards, const FileGuard& guard) {
  std::error_code ignored;
  for (int shard = 0; shard < shards; ++shard)
    fs::remove(guard(shard_name(prefix, shard, shards)), ignored);
}

void add_second_name(const fs::path& file, const fs::path& name) {
  std::error_code error;
  fs::remove(name, error);
  fs::create_hard_link(file, name, error);
  if (error) replace_with_copy(name, file);
}

void create_parent(const fs::path& path) {
  if (path.has_parent_path()) create_folder(path.parent_path());
}

void merge_entry(const std::string& key, const proto::BundleEntryProto& entry,
                 BundleIndex& merged) {
  const auto [position, is_new] = merged.entries.emplace(key, entry);
  if (is_new) return;
  proto::BundleEntryProto& first = position->second;
  require(!first.slices().empty() && !entry.slices().empty(), "two checkpoints hold ", quote(key));
  require(first.dtype() == entry.dtype() && from_proto(first.shape()) == from_proto(entry.shape()),
          "the slices of ", quote(key), " disagree on its dtype or shape");
  first.mutable_slices()->MergeFrom(entry.slices());
}

// `put_data` gets a count of shards, puts the data under the names that go with it, and gives the
// index. Several files cannot be replaced at once, so if the old index has those names too, the new
// data first goes by others.
void replace_bundle(const std::string& prefix, int shards, const FileGuard& guard,
                    const std::function<BundleIndex(int)>& put_data) {
  const fs::path index_path = guard(prefix + ".index");
  create_parent(index_path);
  int old_shards = shard_count(index_path);
  BundleIndex index;
  if (old_shards == shards) {
    index = put_data(++old_shards);
    write_bundle_index(index_path, {.shards = old_shards, .entries = index.entries});
    for (int i = 0; i < shards; ++i) {
      add_second_name(guard(shard_name(prefix, i, old_shards)),
                      guard(shard_name(prefix, i, shards)));
    }
  } else {
    index = put_data(shards);
  }
  write_bundle_index(index_path, index);
  remove_shards(prefix, old_shards, guard);
}

}  // namespace

void write_bundle(const std::string& prefix, std::span<const TensorToSave> tensors,
                  const FileGuard& guard) {
  check_savable(tensors);
  replace_bundle(prefix, 1, guard, [&](int count) {
    return write_shard(guard(shard_name(prefix, 0, count)), tensors);
  });
}

void merge_bundles(std::span<const std::string> sources, const std::string& prefix,
                   const FileGuard& guard) {
  BundleIndex merged{.shards = 0};
  std::vector<fs::path> shards;
  for (const std::string& source : sources) {
    BundleIndex index = read_bundle_index(guard(source + ".index"));
    require(!index.is_big_endian, quote(source), " is big-endian");
    for (auto& [key, entry] : index.entries) {
      if (entry.slices().empty()) entry.set_shard_id(entry.shard_id() + merged.shards);
      merge_entry(key, entry, merged);
    }
    for (int i = 0; i < index.shards; ++i)
      shards.push_back(guard(shard_name(source, i, index.shards)));
    merged.shards += index.shards;
  }

  replace_bundle(prefix, merged.shards, guard, [&](int count) {
    for (int i = 0; i < merged.shards; ++i)
      add_second_name(shards[i], guard(shard_name(prefix, i, count)));
    return merged;
  });
  for (const std::string& source : sources) {
    const fs::path index = guard(source + ".index");
    if (std::error_code ignored; !fs::equivalent(index, guard(prefix + ".index"), ignored)) {
      remove_shards(source, shard_count(index), guard);
      fs::remove(index, ignored);
    }
  }
}

void remove_bundle(const std::string& prefix) {
  const int shards = std::max(shard_count(prefix + ".index"), 1);
  std::error_code ignored;
  fs::remove(prefix + ".index", ignored);
  remove_shards(prefix, shards, any_file);
}

}  // namespace weft
