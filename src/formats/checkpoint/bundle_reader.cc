#include <google/protobuf/io/coded_stream.h>

#include <climits>

#include "core/dims.h"
#include "core/dtypes.h"
#include "formats/bytes.h"
#include "formats/checkpoint/bundle_index.h"
#include "formats/files.h"
#include "formats/input_file.h"
#include "formats/tensor_proto.h"

namespace weft {
namespace {

void require_intact(bool holds, const char* fault) {
  if (!holds) fail(Code::data_loss, fault, ", so the checkpoint is damaged");
}

// The lengths as varints, their checksum, and then the characters.
Tensor parse_strings(std::string_view bytes, const Shape& shape, Checksum& checksum) {
  constexpr char fault[] = "the lengths of its strings are wrong";
  require_intact(shape.count() <= std::ssize(bytes), fault);
  google::protobuf::io::CodedInputStream input(
      reinterpret_cast<const std::uint8_t*>(bytes.data()),
      static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)));
  std::vector<std::uint64_t> lengths(shape.count());
  for (std::uint64_t& length : lengths) {
    require_intact(input.ReadVarint64(&length), fault);
    checksum.add_length(length);
  }
  bytes.remove_prefix(input.CurrentPosition());
  checksum.add(bytes);
  require_intact(bytes.size() >= sizeof(std::uint32_t), fault);
  bytes.remove_prefix(sizeof(std::uint32_t));

  Tensor tensor(DType::string, shape);
  std::string* next = tensor.data<std::string>().data();
  for (const std::uint64_t length : lengths) {
    require_intact(length <= bytes.size(), fault);
    *next++ = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return tensor;
}

class Bundle {
 public:
  Bundle(std::string prefix, FileGuard guard)
      : prefix_(std::move(prefix)),
        guard_(std::move(guard)),
        index_(read_bundle_index(guard_(prefix_ + ".index"))) {}

  const BundleIndex& index() const { return index_; }

  Tensor read(const std::string& key, DType dtype, const Shape& shape) const {
    const proto::BundleEntryProto& entry = entry_of(key);
    const InputFile file = shard_of(entry);

    Checksum checksum;
    Tensor tensor;
    if (dtype == DType::string) {
      tensor = parse_strings(file.read(entry.offset(), entry.size()), shape, checksum);
    } else {
      const auto width = static_cast<int64_t>(size_of(dtype));
      require_intact(multiply_sizes(shape.count(), width) == entry.size(),
                     "its size does not fit its shape");
      tensor = file.read(entry.offset(), dtype, shape);
      checksum.add(as_text(tensor.bytes()));
      if (index_.is_big_endian) swap_byte_order(tensor.bytes(), size_of(real_type_of(dtype)));
    }
    require_intact(checksum.masked() == entry.crc32c(), "its checksum does not match");
    return tensor;
  }

  void verify(const std::string& key) const {
    constexpr int64_t block_bytes = 1 << 20;
    const proto::BundleEntryProto& entry = entry_of(key);
    const InputFile file = shard_of(entry);
    Checksum checksum;
    for (int64_t done = 0; done < entry.size(); done += block_bytes)
      checksum.add(
          file.read(add_sizes(entry.offset(), done), std::min(block_bytes, entry.size() - done)));
    require_intact(checksum.masked() == entry.crc32c(), "its checksum does not match");
  }

 private:
  const proto::BundleEntryProto& entry_of(const std::string& key) const {
    const auto found = index_.entries.find(key);
    require_intact(found != index_.entries.end(), "one of its slices is missing");
    return found->second;
  }

  InputFile shard_of(const proto::BundleEntryProto& entry) const {
    require_intact(entry.shard_id() >= 0 && entry.shard_id() < index_.shards,
                   "its shard does not exist");
    return InputFile(guard_(shard_name(prefix_, entry.shard_id(), index_.shards)));
  }

  std::string prefix_;
  FileGuard guard_;
  BundleIndex index_;
};

}  // namespace

StoredTensors open_bundle(const std::string& prefix, const FileGuard& guard) {
  const auto bundle = std::make_shared<const Bundle>(prefix, guard);
  StoredTensors tensors;
  for (const auto& [key, entry] : bundle->index().entries) {
    if (key[0] == '\0') continue;
    StoredTensor& stored = tensors[key];
    stored.dtype = from_proto(entry.dtype());
    const auto add_part = [&](const std::string& part_key, const TensorSlice& slice) {
      stored.parts.push_back(
          {slice, [=, dtype = stored.dtype, shape = shape_within(slice, stored.shape)] {
             return bundle->read(part_key, dtype, shape);
           }});
      if (stored.dtype != DType::string && stored.dtype != boolean)
        stored.parts.back().verify = [=] { bundle->verify(part_key); };
    };
    naming_file(prefix, [&, &key = key, &entry = entry] {
      stored.shape = from_proto(entry.shape());
      if (entry.slices().empty()) add_part(key, TensorSlice::whole(stored.shape));
      for (const auto& slice : entry.slices())
        add_part(slice_key(key, from_proto(slice)), from_proto(slice));
    });
  }
  return tensors;
}

}  // namespace weft
