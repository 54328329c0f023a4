#pragma once

// The element types of products, for the plain loops that take one element at a time.

#include <bit>

#include "weft/dtype.h"

namespace weft::cpu {

// Calls `visitor(First{}, Second{}, Sum{})` for a product whose first operand has this dtype.
template <class Visitor>
decltype(auto) visit_product_types(DType first, Visitor visitor) {
  switch (first) {
    case f32: return visitor(float{}, float{}, float{});
    case f64: return visitor(double{}, double{}, double{});
    case bf16: return visitor(BFloat16{}, BFloat16{}, float{});
    case u8: return visitor(std::uint8_t{}, std::int8_t{}, std::int32_t{});
    default: return visitor(std::int64_t{}, std::int64_t{}, std::int64_t{});
  }
}

template <class Sum, class Element>
Sum as_sum(Element x) {
  if constexpr (std::is_same_v<Element, BFloat16>) {
    return std::bit_cast<float>(std::uint32_t{std::bit_cast<std::uint16_t>(x)} << 16);
  } else {
    return x;
  }
}

}  // namespace weft::cpu
