#pragma once

// How GGUF stores a tensor's numbers: one row for each format.

#include <cstdint>
#include <span>
#include <string_view>

#include "weft/dtype.h"

namespace weft::zoo::gguf {

struct Format {
  std::uint32_t id;
  std::string_view name;
  // Of a float format's numbers, or of a quantised one's scales and offsets. `unknown` marks a
  // format that is known only by name.
  DType dtype = DType::unknown;
  int block_weights = 1;
  int block_bytes = 0;

  // The rest is for quantised formats, in the terms of weft/quantized.h.
  int bits = 0;
  int group = 0;
  bool has_offsets = false;
  std::span<const std::int8_t> levels;
  // Gives a byte for each weight's code, and a scale, and perhaps an offset, for each group.
  void (*unpack)(const std::uint8_t* blocks, std::int64_t count, std::uint8_t* codes, void* scales,
                 void* offsets) = nullptr;

  bool is_supported() const { return dtype != DType::unknown; }
  bool is_quantized() const { return unpack != nullptr; }
};

// Null if the id is not known.
const Format* format_numbered(std::uint32_t id);

}  // namespace weft::zoo::gguf
