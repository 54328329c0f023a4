#include "program/ir/refusals.h"

#include <absl/strings/str_replace.h>

#include "core/dtypes.h"

namespace weft {

Error failed_check(const Check& check, DType dtype, const void* witness) {
  double real = 0;
  std::int64_t integer = 0;
  converter(dtype, f64)(witness, &real, 1);
  converter(dtype, i64)(witness, &integer, 1);
  const std::string text = is_float(dtype) ? cat(real)
                           : dtype == u64  ? cat(std::uint64_t(integer))
                                           : cat(integer);
  return {Code::invalid_argument, absl::StrReplaceAll(check.message, {{"{}", text}})};
}

Error index_out_of_range(std::int64_t index, std::int64_t size) {
  return {Code::invalid_argument, cat("the index ", index, " is not in [0, ", size, ')')};
}

Error malformed_row(const SparseMatmul& product, std::int64_t row, std::int64_t first_rows) {
  const bool is_first = row < first_rows;
  return {
      Code::invalid_argument,
      cat("row ", is_first ? row : row - first_rows, " taken from ", is_first ? 'a' : 'b',
          " must lie within its entries, with columns that rise within [0, ", product.width, ')')};
}

}  // namespace weft
