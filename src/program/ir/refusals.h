#pragma once

// How every device words an instruction's refusal of its data.

#include "program/ir/primitives.h"
#include "weft/error.h"

namespace weft {

// `witness` points to one element of `dtype`.
Error failed_check(const Check& check, DType dtype, const void* witness);
Error index_out_of_range(std::int64_t index, std::int64_t size);
// `row` counts through the first matrix's rows, and then the second's.
Error malformed_row(const SparseMatmul& product, std::int64_t row, std::int64_t first_rows);

}  // namespace weft
