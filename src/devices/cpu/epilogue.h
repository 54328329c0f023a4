#pragma once

#include <limits>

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

// With the numbers of an instruction's operands, and with their memory.
using EpiloguePlan = EpilogueOf<int, -1>;
using Epilogue = EpilogueOf<const float*, nullptr>;

// The epilogue of the part of a result that starts at this element, which is in this column.
inline Epilogue advanced(Epilogue epilogue, int64_t element, int64_t column) {
  if (epilogue.center) epilogue.center += column;
  if (epilogue.scale) epilogue.scale += column;
  if (epilogue.bias) epilogue.bias += column;
  if (epilogue.residual) epilogue.residual += element;
  return epilogue;
}

class EpilogueSite {
 public:
  EpilogueSite(const EpiloguePlan& plan, const Site& site)
      : plan_(plan),
        center_(find(plan.center, site)),
        scale_(find(plan.scale, site)),
        bias_(find(plan.bias, site)),
        residual_(find(plan.residual, site)) {}

  Epilogue in(const Frame& frame) const {
    return {frame.at<float>(center_),
            frame.at<float>(scale_),
            frame.at<float>(bias_),
            frame.at<float>(residual_),
            plan_.lowest,
            plan_.highest};
  }

 private:
  static Address find(int operand, const Site& site) {
    return operand < 0 ? Address() : site.operand_address(operand);
  }

  EpiloguePlan plan_;
  Address center_, scale_, bias_, residual_;
};

}  // namespace weft::cpu
