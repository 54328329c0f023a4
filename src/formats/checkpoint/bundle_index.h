#pragma once

// What reading and writing a bundle share.

#include <cstdint>

#include "formats/checkpoint/checkpoint.h"
#include "formats/checksum.h"
#include "proto/weft/checkpoint.pb.h"

namespace weft {

struct BundleIndex {
  int shards = 1;
  bool is_big_endian = false;
  std::map<std::string, proto::BundleEntryProto> entries;
};

BundleIndex read_bundle_index(const std::filesystem::path& path);
void write_bundle_index(const std::filesystem::path& path, const BundleIndex& index);

std::string shard_name(const std::string& prefix, int shard, int shards);

}  // namespace weft
