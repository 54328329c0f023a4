#include <algorithm>

#include "devices/cpu/product/product.h"
#include "devices/cpu/simd/gemm.h"

namespace weft::cpu {

int64_t packed_count(const View& matrix) {
  const int64_t columns = matrix.dims.back();
  return multiply_sizes(matrix.count() / columns,
                        round_up(columns, gemm_kernel(matrix.dtype).packed_width(columns)));
}

void unpack(const View& b, const std::byte* packed, std::byte* buffer) {
  const std::size_t outer = b.dims.size() - 2;
  const int64_t columns = b.dims.back(), height = b.dims[outer], depth = b.count() / columns;
  const int64_t bytes = int64_t(size_of(b.dtype)),
                width = gemm_kernel(b.dtype).packed_width(columns);
  const Strides strides{b.strides[outer], b.strides.back()};
  for (int64_t column = 0; column < columns; column += width) {
    for (int64_t k = 0; k < depth; k += height) {
      copy_matrix(
          packed + (column * depth + k * width) * bytes, {width, 1},
          buffer + (b.offset + offset_of(b, outer, k / height) + column * strides.column) * bytes,
          strides, height, std::min(width, columns - column), bytes);
    }
  }
}

Kernel compile_packing(const Site& site) {
  const View b = site.operand(0);
  const GemmKernel gemm = gemm_kernel(b.dtype);
  // The last two axes make matrices, which stack up along the depth.
  const std::size_t outer = b.dims.size() - 2;
  const int64_t columns = b.dims.back(), height = b.dims[outer], depth = b.count() / columns;
  const Strides strides{b.strides[outer], b.strides.back()};
  const int64_t bytes = int64_t(size_of(b.dtype)), width = gemm.packed_width(columns);
  const int64_t group = std::max<int64_t>(width, 64);
  const Address source = site.address(b), target = site.result_address();
  return {[=](const Frame& frame) {
    parallel_for(threads_for(0.2 * double(depth * columns), frame.threads),
                 ceil_div(columns, group), [&](int64_t first, int64_t last, int) {
                   for (int64_t column = first * group; column < last * group; column += group) {
                     for (int64_t k = 0; k < depth; k += height) {
                       gemm.pack(
                           frame.at(source) +
                               (offset_of(b, outer, k / height) + column * strides.column) * bytes,
                           strides, height, std::min(group, columns - column),
                           frame.at(target) + (column * depth + k * width) * bytes, width,
                           depth * width);
                     }
                   }
                 });
  }};
}

}  // namespace weft::cpu
