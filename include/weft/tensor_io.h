#pragma once

#include <filesystem>

#include "weft/tensor.h"

#pragma GCC visibility push(default)
namespace weft {

// Reads a NumPy array of bools, integers, floats or strings, in either byte order and either
// axis order. Unicode strings become UTF-8.
Tensor read_npy(const std::filesystem::path& path);

// Replaces the file atomically. NumPy has no bf16, so that is written as f32. Strings are written
// as dtype "S", which cannot keep NUL bytes at the end of one.
void write_npy(const Tensor& tensor, const std::filesystem::path& path);

// Reads the IDX format that MNIST comes in, compressed with gzip or not.
Tensor read_idx(const std::filesystem::path& path);

}  // namespace weft
#pragma GCC visibility pop
