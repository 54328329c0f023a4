#include "devices/cpu/attention/products.h"

namespace weft::cpu::attention {

Products::Products(const Problem& problem, Scratch& scratch)
    : problem_(problem),
      first_(scratch.take(problem.pair_stride * problem.pair_stride)),
      second_(scratch.take(problem.pair_stride * problem.pair_stride / 2)) {}

void Products::multiply(Factor a, const float* b, int64_t b_stride, float* c, int64_t c_stride,
                        Sizes sizes, bool accumulates) const {
  const int64_t *rows = a.lines.row_offsets.data(), *depth = a.lines.column_offsets.data();
  if (a.is_transposed) std::swap(rows, depth);
  GemmBlock block{sizes.rows, sizes.columns, sizes.depth,
                  a.start,    rows,          depth,
                  b,          b_stride,      problem_.gemm.panel_columns,
                  c,          c_stride,      accumulates};
  if (problem_.pair_stride == 0) return problem_.gemm.multiply(block);
  round_operands(block, a);
  problem_.pair_gemm.multiply(block);
}

void Products::multiply(Factor a, ScoreTile b, ScoreTile c, bool accumulates) const {
  multiply(a, b.cells, ScoreTile::width, c.cells, ScoreTile::width,
           {c.rows, problem_.widened(c).columns, b.rows}, accumulates);
}

// Either way round, each word of the first has two steps of depth.
void Products::round_operands(GemmBlock& block, Factor a) const {
  const Problem& p = problem_;
  const auto* const b = static_cast<const float*>(block.b);
  p.loops.pair_rows({b, block.depth, block.columns, block.b_row_stride}, second_, p.pair_stride);
  const int64_t stride = a.lines.row_offsets[1];
  block.row_offsets = p.pair_lines.row_offsets.data();
  block.depth_offsets = p.pair_lines.column_offsets.data();
  if (a.is_transposed) {
    p.loops.pair_rows({a.start, block.depth, block.rows, stride}, first_, p.pair_stride);
    std::swap(block.row_offsets, block.depth_offsets);
  } else {
    p.loops.pair_columns({a.start, block.rows, block.depth, stride}, first_, p.pair_stride);
  }
  block.a = first_;
  block.b = second_;
  block.b_row_stride = p.pair_stride;
  block.depth = ceil_div(block.depth, 2);
}

}  // namespace weft::cpu::attention
