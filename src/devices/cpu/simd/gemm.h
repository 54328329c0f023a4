#pragma once

#include "devices/cpu/strided.h"

namespace weft::cpu {

// C = A B for one panel: at most `GemmKernel::panel_columns` columns of B and C.
struct GemmPanel {
  const void* a;
  Strides a_strides;
  const void* b;
  Strides b_strides;
  void* c;
  int64_t c_row_stride;
  int64_t rows, columns, depth;
  // `GemmKernel::scratch_bytes` of aligned memory.
  void* scratch;
};

struct GemmKernel {
  void (*run)(const GemmPanel& panel);
  // The block of C that stays in registers.
  int64_t tile_rows, panel_columns;
  std::size_t scratch_bytes;
};

// For f32 or f64, on this CPU's widest vectors.
GemmKernel gemm_kernel(DType dtype);

}  // namespace weft::cpu
