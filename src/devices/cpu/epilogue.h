#pragma once

#include <limits>
#include <optional>

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// What a product or convolution in f32 does to each sum before storing it, in this order: takes off
// a centre, scales it and adds a bias, each by column; adds the same element of another tensor; and
// clamps it.
template <class Operand, Operand absent>
struct EpilogueOf {
  bool clamps() const { return lowest > -infinity || highest < infinity; }
  bool is_empty() const {
    return center == absent && scale == absent && bias == absent && residual == absent && !clamps();
  }

  static constexpr float infinity = std::numeric_limits<float>::infinity();
  Operand center = absent, scale = absent, bias = absent, residual = absent;
  float lowest = -infinity, highest = infinity;
};

// Quantising to a byte: round(x * factor) + zero, where the first term is kept within two whole
// numbers. A NaN gives 0.
struct Quantizing {
  float factor = 1, lowest = 0, highest = 0, zero = 0;
};

// And back: (byte - zero) * step.
struct Dequantizing {
  float zero = 0, step = 1;
};

// The changes of dtype that some operations can make among those steps. Their i32 sums become f32
// once their centre, an i32 too, is taken off, unless they are the result.
struct Casts {
  // Before the residual is added, as the sums of a quantised network are.
  struct RoundTrip {
    Quantizing there;
    Dequantizing back;
  };
  std::optional<RoundTrip> round_trip;
  DType residual = f32;
  Dequantizing residual_levels;
  DType result = f32;
  // For a result of bytes, in place of the clamp.
  Quantizing result_levels;
  // Whether an f32 result is rounded to a second result too.
  bool has_bf16_copy = false;
};

// With the numbers of an instruction's operands.
struct EpiloguePlan : EpilogueOf<int, -1> {
  std::optional<Casts> casts;
};

// With their memory, whose elements are not floats where the casts say so.
struct Epilogue : EpilogueOf<const float*, nullptr> {
  bool is_empty() const { return EpilogueOf::is_empty() && !casts; }

  const Casts* casts = nullptr;
  BFloat16* bf16_copy = nullptr;
};

// The epilogue of the part of a result that starts at this element, which is in this column.
inline Epilogue advanced(Epilogue epilogue, int64_t element, int64_t column) {
  if (epilogue.center) epilogue.center += column;
  if (epilogue.scale) epilogue.scale += column;
  if (epilogue.bias) epilogue.bias += column;
  if (epilogue.bf16_copy) epilogue.bf16_copy += element;
  if (epilogue.residual) {
    const auto bytes = int64_t(epilogue.casts ? size_of(epilogue.casts->residual) : sizeof(float));
    epilogue.residual = reinterpret_cast<const float*>(
        reinterpret_cast<const std::byte*>(epilogue.residual) + element * bytes);
  }
  return epilogue;
}

class EpilogueSite {
 public:
  EpilogueSite(const EpiloguePlan& plan, const Site& site)
      : plan_(plan),
        center_(find(plan.center, site)),
        scale_(find(plan.scale, site)),
        bias_(find(plan.bias, site)),
        residual_(find(plan.residual, site)),
        bf16_copy_(plan.casts && plan.casts->has_bf16_copy ? site.result_address(1) : Address()) {}

  Epilogue in(const Frame& frame) const {
    return {{frame.at<float>(center_), frame.at<float>(scale_), frame.at<float>(bias_),
             frame.at<float>(residual_), plan_.lowest, plan_.highest},
            plan_.casts ? &*plan_.casts : nullptr,
            frame.at<BFloat16>(bf16_copy_)};
  }

 private:
  static Address find(int operand, const Site& site) {
    return operand < 0 ? Address() : site.operand_address(operand);
  }

  EpiloguePlan plan_;
  Address center_, scale_, bias_, residual_, bf16_copy_;
};

}  // namespace weft::cpu
