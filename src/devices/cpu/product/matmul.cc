// The Matmul primitive as it stands, with no epilogue and nothing packed beforehand.

#include <algorithm>

#include "devices/cpu/product/product.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

Kernel compile_for_integers(const Site& site) {
  const View a = site.operand(0), b = site.operand(1);
  const Address a_at = site.address(a), b_at = site.address(b), c_at = site.result_address();
  const std::size_t batch_axes = a.dims.size() - 2;
  const int64_t rows = a.dims[batch_axes], depth = a.dims.back(), columns = b.dims.back();
  return {[=](const Frame& frame) {
    parallel_for(
        threads_for(double(a.count()) * double(columns), frame.threads), a.count() / depth,
        [&](int64_t first, int64_t last, int) {
          for (int64_t row = first; row < last; ++row) {
            const int64_t* factors = frame.at<int64_t>(a_at) + offset_of(a, batch_axes + 1, row);
            const int64_t* matrix = frame.at<int64_t>(b_at) + offset_of(b, batch_axes, row / rows);
            int64_t* out = frame.at<int64_t>(c_at) + row * columns;
            std::fill_n(out, columns, 0);
            for (int64_t k = 0; k < depth;
                 ++k, factors += a.strides.back(), matrix += b.strides[batch_axes]) {
              const int64_t factor = *factors, stride = b.strides.back();
              for (int64_t i = 0; i < columns; ++i) out[i] += factor * matrix[i * stride];
            }
          }
        });
  }};
}

}  // namespace

Kernel compile(const Matmul&, const Site& site) {
  if (!is_float(site.result().dtype)) return compile_for_integers(site);
  return compile_product({.batch_axes = static_cast<int>(site.result().dims.size()) - 2}, site, {});
}

}  // namespace weft::cpu
