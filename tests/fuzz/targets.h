#pragma once

// What is fuzzed: each reader of files or requests, followed by the use of what it has read.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/session.h"

namespace google::protobuf {
class Message;
}

namespace weft::fuzz {

// An input has several parts, such as a model's files, so that each can change on its own.
using Parts = std::vector<std::string>;
Parts parts_of(std::string_view input);
std::string joined(const Parts& parts);

struct Target {
  const char* name;
  void (*run)(const Parts& parts);
  // The kind of message that a part holds, or null.
  const google::protobuf::Message* (*message_in)(std::size_t part) = nullptr;
};

std::span<const Target> targets();
const Target& target_named(std::string_view name);

// Says whether `work` succeeded. It throws on what no input may cause: an INTERNAL error, or an
// exception that is not a weft::Error.
bool attempt(const std::function<void()>& work);

// For the targets themselves.
std::filesystem::path scratch(std::string_view name);
std::filesystem::path scratch_file(std::string_view name, std::string_view bytes);
inline constexpr std::size_t memory_limit = 16 << 20;
inline const RunOptions briefly{.timeout = std::chrono::milliseconds(300)};
// Small numbers, with 2 for each size that is open.
Tensor sample_for(DType dtype, const Shape& shape);

// The GraphDef.
void run_graph(const Parts& parts);
// The SavedModel, and then its variables as for `run_bundle`.
void run_saved_model(const Parts& parts);
// The ONNX file.
void run_onnx(const Parts& parts);
// The data, and then a key and a value for each row of the index. Checksums are put right.
void run_bundle(const Parts& parts);
// A key and a value for each row.
void run_slice_file(const Parts& parts);
// The tokenizer.json, its tokenizer_config.json, and a text.
void run_tokenizer(const Parts& parts);
// For each request, the envelope and its tensors' bytes.
void run_worker(const Parts& parts);

// The other parts are single files, but for these: records, and LIBSVM's data, model and ranges.
void run_table(const Parts& parts);
void run_arrays(const Parts& parts);
void run_tfrecord(const Parts& parts);
void run_media(const Parts& parts);
void run_csv(const Parts& parts);
void run_gguf(const Parts& parts);
void run_libsvm(const Parts& parts);

}  // namespace weft::fuzz
