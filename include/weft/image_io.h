#pragma once

// Pictures in files.

#include <filesystem>

#include "weft/tensor.h"

#pragma GCC visibility push(default)
namespace weft {

// A PNG, JPEG, BMP or GIF as u8 [height, width, channels]. With 0 `channels`, it has the file's
// own.
Tensor read_image(const std::filesystem::path& path, int channels = 0);

// Writes one image that `encode_png` takes, as a .png, or a .jpg or .jpeg. The file is replaced
// atomically.
void write_image(const Tensor& image, const std::filesystem::path& path);

}  // namespace weft
#pragma GCC visibility pop
