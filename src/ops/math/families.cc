#include "graph/op/registry.h"

namespace weft {
namespace math {

std::span<const OpDef> arithmetic_ops();
std::span<const OpDef> bessel_ops();
std::span<const OpDef> bitwise_ops();
std::span<const OpDef> comparison_ops();
std::span<const OpDef> complex_part_ops();
std::span<const OpDef> conversion_ops();
std::span<const OpDef> division_ops();
std::span<const OpDef> einsum_ops();
std::span<const OpDef> histogram_ops();
std::span<const OpDef> power_ops();
std::span<const OpDef> product_ops();
std::span<const OpDef> ranking_ops();
std::span<const OpDef> reduction_ops();
std::span<const OpDef> scan_ops();
std::span<const OpDef> segment_ops();
std::span<const OpDef> sequence_ops();
std::span<const OpDef> special_ops();
std::span<const OpDef> trigonometric_ops();

}  // namespace math

void add_math_ops(Registry& registry) {
  using namespace math;
  for (const auto family :
       {arithmetic_ops, bessel_ops, bitwise_ops, comparison_ops, complex_part_ops, conversion_ops,
        division_ops, einsum_ops, histogram_ops, power_ops, product_ops, ranking_ops, reduction_ops,
        scan_ops, segment_ops, sequence_ops, special_ops, trigonometric_ops}) {
    registry.add(family());
  }
}

}  // namespace weft
