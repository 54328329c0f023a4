#include "formats/checkpoint/bundle_index.h"

#include <absl/strings/str_format.h>

#include "core/text.h"
#include "formats/checkpoint/table_file.h"

namespace weft {
namespace {

constexpr int bundle_version = 1;
// A shard's number has five digits.
constexpr int max_shards = 100'000;

}  // namespace

BundleIndex read_bundle_index(const std::filesystem::path& path) {
  BundleIndex index;
  proto::BundleHeaderProto header;
  bool is_valid = false;
  TableFile(path).scan("", [&](std::string_view key, std::string_view value) {
    const int size = static_cast<int>(value.size());
    is_valid = key.empty()
                   ? header.ParseFromArray(value.data(), size)
                   : is_valid && index.entries[std::string(key)].ParseFromArray(value.data(), size);
    return is_valid;
  });
  if (!is_valid || header.num_shards() < 0 || header.num_shards() > max_shards)
    fail(Code::data_loss, quote(path.native()), " is not the index of a checkpoint");
  if (header.version().min_consumer() > bundle_version)
    fail(Code::unimplemented, quote(path.native()), " is of a later version of the format");
  index.shards = header.num_shards();
  index.is_big_endian = header.is_big_endian();
  return index;
}

void write_bundle_index(const std::filesystem::path& path, const BundleIndex& index) {
  proto::BundleHeaderProto header;
  header.set_num_shards(index.shards);
  header.set_is_big_endian(index.is_big_endian);
  header.mutable_version()->set_producer(bundle_version);
  std::map<std::string, std::string> rows{{"", header.SerializeAsString()}};
  for (const auto& [key, entry] : index.entries) rows[key] = entry.SerializeAsString();
  write_table(path, rows);
}

std::string shard_name(const std::string& prefix, int shard, int shards) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, shards);
}

}  // namespace weft
