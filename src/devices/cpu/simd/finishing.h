#pragma once

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// Sums in the first-level cache, on their way through an epilogue, casts and all, to a result.
struct HeldSums {
  // f32 or i32.
  DType dtype;
  int64_t rows, columns;
  const void* sums;
  int64_t row_stride;
  // Sums to add to them first, if any. They may be the result's own memory.
  const void* earlier;
  int64_t earlier_row_stride;
  // The residual has its stride.
  void* result;
  int64_t result_row_stride;
  Epilogue epilogue;
};

void finish_sums(const HeldSums& held);

}  // namespace weft::cpu
