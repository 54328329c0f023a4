#pragma once

// What reading and writing a bundle share.

#include <cstdint>

#include "formats/checkpoint/checkpoint.h"
#include "proto/checkpoint.pb.h"

namespace weft {

struct BundleIndex {
  int shards = 1;
  bool is_big_endian = false;
  std::map<std::string, proto::BundleEntryProto> entries;
};

BundleIndex read_bundle_index(const std::filesystem::path& path);
void write_bundle_index(const std::filesystem::path& path, const BundleIndex& index);

std::string shard_name(const std::string& prefix, int shard, int shards);

// CRC-32C, in the masked form in which it is stored.
class Checksum {
 public:
  void add(std::string_view bytes);
  // A string's length enters as four bytes if it fits them, however it is stored.
  void add_length(std::uint64_t length);
  std::uint32_t masked() const;

 private:
  std::uint32_t state_ = ~0u;
};

}  // namespace weft
