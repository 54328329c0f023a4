#pragma once

// A Matmul or a Conv as a batch of matrix products whose factors are never laid out.

#include <functional>

#include "devices/gpu/codegen/contraction.h"
#include "devices/gpu/codegen/writer.h"

namespace weft::gpu {

// The rows of the first factor, or the columns of the second: its lines.
struct Factor {
  View view;
  // Whether neighbours in memory have the same line, and how many of them one load may take.
  bool runs_along_depth;
  int64_t width;
  // Declares the `offset` of the element at `batch`, `line` and `k`. Gives what must hold for that
  // not to be padding.
  std::function<std::string()> locate;
};

// Of a view [batch..., lines, depth]. No load crosses a multiple of `line_run` lines. By default,
// loads go along whichever is closer in memory.
Factor matrices(KernelWriter& kernel, const View& view, int64_t line_run,
                std::optional<bool> along_depth = std::nullopt);
View transposed(View matrices);
// Where each matrix starts.
View batches_of(View matrices);

struct Factors {
  // Declares what the factors need in `kernel`, which must outlive them.
  static Factors of(const Contraction& contraction, Site& site, KernelWriter& kernel);

  int64_t batches, rows, columns, depth;
  // How far apart the sums of neighbouring batches, and of neighbouring rows, lie.
  int64_t batch_cells, row_cells;
  Factor a, b;
};

}  // namespace weft::gpu
