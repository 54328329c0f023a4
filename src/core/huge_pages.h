#pragma once

#include <memory>

#include "weft/tensor.h"

namespace weft {

// Like `allocate_bytes`, for memory that many steps will use. If it is large it asks for huge
// pages, which are quicker to touch for the first time, and spare the TLB.
std::shared_ptr<void> allocate_lasting_bytes(std::size_t bytes);
// The same as a tensor of u8.
Tensor uninitialized_lasting(std::size_t bytes);

// For memory of which only scattered parts will be touched.
void use_small_pages(std::span<std::byte> bytes);

// Gives the whole pages among `bytes` back to the system. Their contents are lost.
void release_pages(std::span<std::byte> bytes);

}  // namespace weft
