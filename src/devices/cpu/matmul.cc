// Shares a batch of matrix products out among threads, by panels of columns and bands of rows.

#include <algorithm>

#include "devices/cpu/kernel.h"
#include "devices/cpu/simd/gemm.h"

namespace weft::cpu {
namespace {

// Enough rows to repay packing B, and few enough for their part of A to stay in cache.
constexpr int64_t max_band_rows = 384;

void multiply_integers(const GemmPanel& panel) {
  const auto *a = static_cast<const int64_t*>(panel.a), *b = static_cast<const int64_t*>(panel.b);
  for (int64_t row = 0; row < panel.rows; ++row) {
    int64_t* out = static_cast<int64_t*>(panel.c) + row * panel.c_row_stride;
    std::fill_n(out, panel.columns, 0);
    for (int64_t k = 0; k < panel.depth; ++k) {
      const int64_t factor = a[row * panel.a_strides.row + k * panel.a_strides.column];
      for (int64_t i = 0; i < panel.columns; ++i)
        out[i] += factor * b[k * panel.b_strides.row + i * panel.b_strides.column];
    }
  }
}

Strides matrix_strides(const View& view) { return {view.strides.end()[-2], view.strides.back()}; }

class MatrixProduct {
 public:
  explicit MatrixProduct(const Site& site)
      : a_(site.operand(0)),
        b_(site.operand(1)),
        a_at_(site.address(a_)),
        b_at_(site.address(b_)),
        c_at_(site.result_address()),
        gemm_(is_float(a_.dtype) ? gemm_kernel(a_.dtype) : GemmKernel{multiply_integers, 1, 64, 0}),
        element_bytes_(int64_t(size_of(a_.dtype))),
        rows_(a_.dims.end()[-2]),
        depth_(a_.dims.back()),
        columns_(b_.dims.back()),
        batch_(a_.count() / (rows_ * depth_)),
        panels_(ceil_div(columns_, gemm_.panel_columns)) {
    const double flops = 2.0 * double(a_.count()) * double(round_up(columns_, 16));
    threads_ = threads_for(flops / 100 + 0.1 * double(b_.count()), site.threads);
    // With few panels, or a narrow last one, only bands can share the work evenly.
    const int64_t matrices = batch_ * panels_;
    const bool panels_suffice = matrices >= 8 * threads_ || batch_ % threads_ == 0 ||
                                (matrices % threads_ == 0 && columns_ % gemm_.panel_columns == 0);
    const int64_t bands = round_up(ceil_div(rows_, max_band_rows),
                                   panels_suffice && rows_ <= max_band_rows ? 1 : threads_);
    band_rows_ = round_up(ceil_div(rows_, bands), 2);
    bands_ = ceil_div(rows_, band_rows_);
  }

  std::size_t scratch_bytes() const { return gemm_.scratch_bytes; }

  void operator()(const Frame& frame) const {
    parallel_for(std::min(threads_, frame.threads), batch_ * bands_ * panels_,
                 [&](int64_t first, int64_t last, int thread) {
                   for (int64_t task = first; task < last; ++task) run_task(frame, task, thread);
                 });
  }

 private:
  void run_task(const Frame& frame, int64_t task, int thread) const {
    const int64_t column = task % panels_ * gemm_.panel_columns;
    const int64_t row = task / panels_ % bands_ * band_rows_, matrix = task / panels_ / bands_;
    const std::size_t batch_axes = a_.dims.size() - 2;
    const Strides a = matrix_strides(a_), b = matrix_strides(b_);
    gemm_.run({
        .a = frame.at(a_at_) + (offset_of(a_, batch_axes, matrix) + row * a.row) * element_bytes_,
        .a_strides = a,
        .b = frame.at(b_at_) +
             (offset_of(b_, batch_axes, matrix) + column * b.column) * element_bytes_,
        .b_strides = b,
        .c = frame.at(c_at_) + ((matrix * rows_ + row) * columns_ + column) * element_bytes_,
        .c_row_stride = columns_,
        .rows = std::min(band_rows_, rows_ - row),
        .columns = std::min(gemm_.panel_columns, columns_ - column),
        .depth = depth_,
        .scratch = frame.scratch_of(thread),
    });
  }

  View a_, b_;
  Address a_at_, b_at_, c_at_;
  GemmKernel gemm_;
  int64_t element_bytes_;
  int64_t rows_, depth_, columns_, batch_, panels_;
  int64_t band_rows_, bands_;
  int threads_;
};

}  // namespace

Kernel compile(const Matmul&, const Site& site) {
  const MatrixProduct product(site);
  return {product, 0, product.scratch_bytes()};
}

}  // namespace weft::cpu
