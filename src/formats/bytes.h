#pragma once

// Numbers as files hold them.

#include <bit>
#include <cstddef>
#include <span>
#include <string_view>

#include "weft/tensor.h"

namespace weft {

static_assert(std::endian::native == std::endian::little, "the file formats assume this");

// A copy of little-endian numbers or bools, which need not be aligned. Any byte but 0 is true.
// Throws DATA_LOSS if there are too many bytes or too few.
Tensor tensor_from_bytes(DType dtype, const Shape& shape, std::string_view bytes);

// Changes the byte order of each element of `width` bytes.
void swap_byte_order(std::span<std::byte> bytes, std::size_t width);

}  // namespace weft
