#pragma once

// An ONNX file, and the files of external data beside it.

#include <filesystem>
#include <map>

#include "import/onnx/element_types.h"

namespace weft::onnx {

struct File {
  // It refers to no other file.
  wire::Model model;
  // The main graph's initialisers that are plain numbers, by position. `model` lacks their
  // elements.
  std::map<int, Tensor> weights;
};

// By its name or, failing that, by its first bytes.
bool is_onnx_file(const std::filesystem::path& path);

// Reads each weight straight into its tensor, but leaves the large tables of external data as paged
// weights. External data must lie in the file's folder.
File read_onnx(const std::filesystem::path& path);

// Replaces the file atomically. Past `max_bytes`, the weights go in a second file, whose name
// follows from its content, so that the old model stays whole until the new one is.
void write_onnx(const File& file, const std::filesystem::path& path,
                std::int64_t max_bytes = (std::int64_t{1} << 31) - (1 << 24));

}  // namespace weft::onnx
