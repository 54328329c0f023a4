#pragma once

#include <span>

#include "devices/cpu/strided.h"

namespace weft::cpu {

// The part of `copy_matrix` for rows that do not run along memory on both sides.
void rearrange_matrix(const void* from, Strides in, void* to, Strides out, int64_t rows,
                      int64_t columns, std::size_t element_bytes);

// Copies a run of at least 64 bytes from each of these rows of a table, to adjacent ones.
void gather_long_rows(const std::byte* table, int64_t row_bytes, std::span<const int64_t> indices,
                      std::byte* to, int64_t bytes);

}  // namespace weft::cpu
