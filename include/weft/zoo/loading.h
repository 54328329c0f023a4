#pragma once

// How a published model is opened: a folder as Hugging Face has it, or a GGUF file.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/quantized.h"
#include "weft/session.h"

#pragma GCC visibility push(default)
namespace weft::zoo {

// LoRA, on weights of any format. "x.weight" gets the variables "x.lora_A.weight" [rank, inputs]
// and "x.lora_B.weight" [outputs, rank], which starts as zeros.
struct AdapterOptions {
  // How the names of the linear layers end, such as "q_proj". One that matches none is an error.
  std::vector<std::string> targets;
  std::int64_t rank = 8;
  // The update is multiplied by alpha / rank. By default, by 1.
  std::optional<double> alpha;
};

struct LoadOptions {
  // How the matrices are held. By default, in the narrowest format that changes none of them.
  std::optional<WeightFormat> weights;
  // Whether the weights are f32 variables, with the checkpoint's names and shapes, or constants.
  bool is_trainable = false;
  AdapterOptions adapters;
  // For the classes that run a model themselves. Its `threads` also load the weights.
  SessionOptions session;
  // A typical text, by which a decoder's rounding to int8 or int4 is fitted. Without one, it is
  // fitted by common tokens in a random order.
  std::string calibration;
};

// Whether the path is a folder with a config.json, or a GGUF file.
bool is_published_model(const std::filesystem::path& path);

// Writes a copy of a model's folder, with its matrices as they are held in memory, so that it opens
// by reading alone. `out` must be missing or empty, and becomes a model only once it is whole.
void convert(const std::filesystem::path& folder, const std::filesystem::path& out,
             WeightFormat weights, const std::string& calibration = "");
// Whether `convert` wrote it.
bool is_converted(const std::filesystem::path& folder);

}  // namespace weft::zoo
#pragma GCC visibility pop
