#include <algorithm>

#include "devices/cpu/product/product.h"
#include "devices/cpu/simd/gemm.h"

namespace weft::cpu {
namespace {

// The last two axes of B make matrices, which stack up along the depth of each panel.
struct Stack {
  explicit Stack(const View& b)
      : view(b),
        gemm(gemm_kernel(b.dtype)),
        bytes(int64_t(size_of(b.dtype))),
        columns(b.dims.back()),
        height(b.dims.end()[-2]),
        matrices(b.count() / columns / height),
        steps(ceil_div(height, gemm.group)),
        width(gemm.packed_width(columns)),
        strides{b.strides.end()[-2], b.strides.back()} {}

  // In bytes, where a matrix's column starts in B, and among the panels if it is the first of one.
  int64_t source(int64_t matrix, int64_t column) const {
    return (offset_of(view, view.dims.size() - 2, matrix) + column * strides.column) * bytes;
  }
  int64_t place(int64_t matrix, int64_t column) const {
    return (column * matrices + matrix * width) * steps * gemm.group * bytes;
  }

  View view;
  GemmKernel gemm;
  int64_t bytes, columns, height, matrices, steps, width;
  Strides strides;
};

}  // namespace

int64_t packed_count(const View& matrix) {
  const Stack b(matrix);
  return multiply_sizes(b.matrices * b.steps * b.gemm.group, round_up(b.columns, b.width));
}

void unpack(const View& view, const std::byte* packed, std::byte* buffer) {
  const Stack b(view);
  const int64_t group = b.gemm.group;
  for (int64_t column = 0; column < b.columns; column += b.width) {
    for (int64_t matrix = 0; matrix < b.matrices; ++matrix) {
      for (int64_t i = 0; i < std::min(group, b.height); ++i) {
        copy_matrix(packed + b.place(matrix, column) + i * b.bytes, {b.width * group, group},
                    buffer + (view.offset + i * b.strides.row) * b.bytes + b.source(matrix, column),
                    {b.strides.row * group, b.strides.column}, ceil_div(b.height - i, group),
                    std::min(b.width, b.columns - column), b.bytes);
      }
    }
  }
}

Kernel compile_packing(const Site& site) {
  const Stack b(site.operand(0));
  const int64_t together = std::max<int64_t>(b.width, 64);
  const Address source = site.operand_address(0), target = site.result_address();
  return {[=](const Frame& frame) {
    const auto pack = [&](int64_t first, int64_t last, int) {
      for (int64_t column = first * together; column < last * together; column += together) {
        for (int64_t matrix = 0; matrix < b.matrices; ++matrix) {
          b.gemm.pack(frame.at(source) + b.source(matrix, column), b.strides, b.height,
                      std::min(together, b.columns - column),
                      frame.at(target) + b.place(matrix, column), b.width,
                      b.matrices * b.steps * b.width);
        }
      }
    };
    parallel_for(threads_for(0.2 * double(b.matrices * b.steps * b.columns), frame.threads),
                 ceil_div(b.columns, together), pack);
  }};
}

}  // namespace weft::cpu
