#pragma once

// Files of named tensors. Every error names the file, and writing replaces it atomically.

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "weft/tensor.h"

namespace weft {

// A scalar string of ASCII under this key goes where other readers take it for no tensor: into
// the metadata of safetensors, and the comments of an archive's members.
inline constexpr char note_key[] = "_WEFT_NOTE";

// Each tensor is read from the file when its function is called.
using TensorReaders = std::map<std::string, std::function<Tensor()>>;

TensorReaders open_safetensors(const std::filesystem::path& path);
// The format has no strings.
void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors);

// NumPy's archives, compressed or not. One thread at a time may read.
TensorReaders open_npz(const std::filesystem::path& path);
void write_npz(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors);

}  // namespace weft
