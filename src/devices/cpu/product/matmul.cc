// The Matmul primitive as it stands, with no epilogue and nothing packed beforehand.

#include "devices/cpu/product/integer_product.h"
#include "devices/cpu/product/product.h"
#include "devices/cpu/simd/dots.h"

namespace weft::cpu {

Kernel compile(const Matmul&, const Site& site) {
  if (site.result().dtype == i64) return compile_integer_product(site);
  if (suits_dots(site.operand(0), site.operand(1))) return compile_dots(site);
  return compile_product({.batch_axes = static_cast<int>(site.result().dims.size()) - 2}, site, {});
}

}  // namespace weft::cpu
