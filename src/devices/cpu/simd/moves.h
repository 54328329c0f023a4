#pragma once

#include "devices/cpu/strided.h"

namespace weft::cpu {

// The part of `copy_matrix` for rows that do not run along memory on both sides.
void rearrange_matrix(const void* from, Strides in, void* to, Strides out, int64_t rows,
                      int64_t columns, std::size_t element_bytes);

}  // namespace weft::cpu
