#pragma once

#include "devices/cpu/attention/problem.h"

namespace weft::cpu::attention {

// The products of a problem's tiles, whose operands it rounds to bf16 if it may, and that is
// faster.
class Products {
 public:
  // A matrix with adjacent columns, or its transpose.
  struct Factor {
    const float* start;
    const Lines& lines;
    bool is_transposed = false;
  };
  struct Sizes {
    int64_t rows, columns, depth;
  };

  Products(const Problem& problem, Scratch& scratch);

  // c = a b or c += a b, where b and c have adjacent columns.
  void multiply(Factor a, const float* b, int64_t b_stride, float* c, int64_t c_stride, Sizes sizes,
                bool accumulates) const;
  void multiply(Factor a, ScoreTile b, ScoreTile c, bool accumulates) const;

 private:
  void round_operands(GemmBlock& block, Factor a) const;

  const Problem& problem_;
  float *first_, *second_;
};

}  // namespace weft::cpu::attention
