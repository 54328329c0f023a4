#include "fuzz/targets.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <fstream>

#include "core/text.h"
#include "proto/weft/checkpoint.pb.h"
#include "proto/weft/cluster.pb.h"
#include "proto/weft/onnx.pb.h"
#include "proto/weft/saved_model.pb.h"
#include "support/scratch_folder.h"

namespace weft::fuzz {
namespace {

using Prototype = const google::protobuf::Message*;

constexpr char separator[] = "\n<PART>\n";

template <class Message>
Prototype always(std::size_t) {
  return &Message::default_instance();
}

template <class Message, std::size_t Parity>
Prototype every_other(std::size_t part) {
  return part % 2 == Parity ? always<Message>(part) : nullptr;
}

Prototype in_bundle(std::size_t part) {
  if (part == 0) return nullptr;
  return part == 2 ? always<proto::BundleHeaderProto>(part)
                   : every_other<proto::BundleEntryProto, 0>(part);
}

Prototype in_saved_model(std::size_t part) {
  return part == 0 ? always<proto::SavedModel>(part) : in_bundle(part - 1);
}

constexpr Target all[] = {
    {"graph", run_graph, always<proto::GraphDef>},
    {"saved_model", run_saved_model, in_saved_model},
    {"onnx", run_onnx, always<proto::onnx::Model>},
    {"bundle", run_bundle, in_bundle},
    {"slice_file", run_slice_file, every_other<proto::SavedTensorSlices, 1>},
    {"table", run_table},
    {"arrays", run_arrays},
    {"tfrecord", run_tfrecord},
    {"media", run_media},
    {"csv", run_csv},
    {"libsvm", run_libsvm},
    {"tokenizer", run_tokenizer},
    {"gguf", run_gguf},
    {"worker", run_worker, every_other<proto::Envelope, 0>},
};

}  // namespace

Parts parts_of(std::string_view input) { return absl::StrSplit(std::string(input), separator); }

std::string joined(const Parts& parts) { return absl::StrJoin(parts, separator); }

std::span<const Target> targets() { return all; }

const Target& target_named(std::string_view name) {
  for (const Target& target : all) {
    if (target.name == name) return target;
  }
  fail(Code::not_found, "there is no target ", quote(name));
}

bool attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() == Code::internal) throw;
    return false;
  }
}

std::filesystem::path scratch(std::string_view name) {
  static const test::ScratchFolder folder;
  return folder / name;
}

std::filesystem::path scratch_file(std::string_view name, std::string_view bytes) {
  std::filesystem::path path = scratch(name);
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

Tensor sample_for(DType dtype, const Shape& shape) {
  Dims dims = shape.has_rank() ? shape.dims() : Dims{2};
  std::ranges::replace(dims, dynamic, 2);
  require(Shape(dims).count() <= 100'000, "the input is too large to make up");
  if (dtype == DType::string) return {dtype, dims};
  const Tensor numbers(i32, dims);
  for (std::int32_t next = 0; std::int32_t & number : numbers.data<std::int32_t>())
    number = next++ % 3;
  return numbers.cast(dtype);
}

}  // namespace weft::fuzz
