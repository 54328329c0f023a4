// Shares a product by a quantised matrix out among threads.

#include "devices/cpu/quantized/product.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "core/text.h"
#include "devices/cpu/simd/quantized_tiles.h"

namespace weft::cpu {
namespace {

// Three bytes hold a value to about 2^-23 of its group's largest.
constexpr int64_t exact_terms = 3;
// A band of rounded rows stays in the second-level cache while the matrix streams past.
constexpr int64_t max_band_bytes = 1 << 18;
// With fewer rows than this for each, threads share out the matrix instead.
constexpr int64_t min_own_rows = 32;

class QuantizedProductKernel {
 public:
  QuantizedProductKernel(const QuantizedProduct& product, const Site& site,
                         const EpiloguePlan& epilogue)
      : inputs_(site.operand_address(QuantizedProduct::inputs)),
        codes_(site.operand_address(QuantizedProduct::codes)),
        scales_(site.operand_address(QuantizedProduct::scales)),
        result_(site.result_address()),
        epilogue_(epilogue, site),
        has_half_scales_(site.operand(QuantizedProduct::scales).dtype == f16),
        rows_(site.result().dims[0]),
        columns_(site.result().dims[1]),
        depth_(site.operand(QuantizedProduct::inputs).dims[1]) {
    int optional = QuantizedProduct::first_optional;
    if (product.has_offsets) offsets_ = site.operand_address(optional++);
    if (product.has_levels) levels_ = site.operand_address(optional);
    const int64_t groups = site.operand(QuantizedProduct::codes).dims[1];
    kernel_ = quantized_kernel(product, depth_ / groups);
    layout_ = {groups, depth_ / groups, product.rounds_inputs ? 1 : exact_terms, kernel_.tile_rows};

    const double weights = double(depth_) * double(columns_);
    const double nanoseconds = weights * (0.004 * double(rows_ * layout_.terms) + 0.03);
    threads_ = threads_for(nanoseconds, site.threads);
    pieces_ = pieces_for(nanoseconds, threads_);
    const int64_t most_rows =
        std::clamp<int64_t>(max_band_bytes / layout_.tile_bytes(), 4, 64) * kernel_.tile_rows;
    bands_ =
        std::max(ceil_div(rows_, most_rows), std::min<int64_t>(rows_ / min_own_rows, threads_));
    band_rows_ = std::min(round_up(ceil_div(rows_, bands_), kernel_.tile_rows), rows_);
    if (bands_ <= threads_) band_rows_ = ceil_div(rows_, bands_);
    bands_ = ceil_div(rows_, band_rows_);
    panels_ = ceil_div(columns_, kernel_.panel_columns);
  }

  Kernel kernel() const {
    const std::size_t bytes =
        left_bytes() + ceil_div(band_rows_, layout_.tile_rows) * layout_.tile_bytes();
    return {*this, 0, bytes};
  }

  // Each thread rounds the rows that it needs, which costs less than waiting for another to.
  void operator()(const Frame& frame) const {
    const int threads = std::min(threads_, frame.threads);
    absl::InlinedVector<int64_t, 16> rounded_bands(threads, -1);
    // No block takes more than a few milliseconds, so that a deadline is met.
    const int64_t most_panels = std::max<int64_t>((1 << 23) / (band_rows_ * depth_), 1);
    parallel_for(
        threads, bands_ * panels_,
        [&](int64_t first, int64_t last, int thread) {
          while (first < last && !Interruption::is_pending()) {
            const int64_t band = first / panels_, panel = first % panels_;
            const int64_t count = std::min({last - first, panels_ - panel, most_panels});
            if (std::exchange(rounded_bands[thread], band) != band)
              round_band(frame, band, frame.scratch_of(thread));
            multiply(frame, band, panel, count, frame.scratch_of(thread));
            first += count;
          }
        },
        pieces_);
  }

 private:
  int64_t left_bytes() const { return layout_.terms > 1 ? depth_ * int64_t(sizeof(float)) : 0; }
  int64_t rows_in(int64_t band) const { return std::min(band_rows_, rows_ - band * band_rows_); }

  void round_band(const Frame& frame, int64_t band, std::byte* scratch) const {
    auto* const left = reinterpret_cast<float*>(scratch);
    for (int64_t row = 0; row < rows_in(band); ++row) {
      const float* const x = frame.at<float>(inputs_) + (band * band_rows_ + row) * depth_;
      for (int64_t i = 0; i < layout_.terms; ++i) {
        kernel_.round(i == 0 ? x : left, layout_, kernel_.zero_level,
                      scratch + left_bytes() + layout_.offset_of(row, i),
                      i + 1 < layout_.terms ? left : nullptr);
      }
    }
  }

  void multiply(const Frame& frame, int64_t band, int64_t panel, int64_t count,
                const std::byte* scratch) const {
    const int64_t start = band * band_rows_ * columns_;
    kernel_.multiply({.layout = layout_,
                      .rounded = scratch + left_bytes(),
                      .rows = rows_in(band),
                      .codes = frame.at(codes_),
                      .scales = frame.at(scales_),
                      .offsets = frame.at(offsets_),
                      .levels = frame.at(levels_),
                      .has_half_scales = has_half_scales_,
                      .first_column = panel * kernel_.panel_columns,
                      .last_column = std::min((panel + count) * kernel_.panel_columns, columns_),
                      .c = frame.at<float>(result_) + start,
                      .epilogue = advanced(epilogue_.in(frame), start, 0),
                      .c_row_stride = columns_});
  }

  Address inputs_, codes_, scales_, offsets_, levels_, result_;
  EpilogueSite epilogue_;
  bool has_half_scales_;
  int64_t rows_, columns_, depth_;
  RoundedLayout layout_{};
  QuantizedKernel kernel_{};
  int threads_ = 1;
  int64_t pieces_ = 1, bands_ = 1, band_rows_ = 1, panels_ = 1;
};

Kernel compile_quantized(const QuantizedProduct& product, const Site& site,
                         const EpiloguePlan& epilogue) {
  return QuantizedProductKernel(product, site, epilogue).kernel();
}

}  // namespace

Kernel compile(const QuantizedProduct& product, const Site& site) {
  return compile_quantized(product, site, {});
}

void give_quantized_products_epilogues(Program& program) {
  for (Instruction& instruction : program.instructions) {
    const auto* product = std::get_if<QuantizedProduct>(&instruction.primitive);
    if (!product) continue;
    const double flops =
        2 * double(instruction.operands[0].count()) * double(instruction.results[0].dims[1]);
    instruction.primitive =
        Native{std::make_shared<Operation>(Operation{{cat("int", product->bits, " product"), flops},
                                                     std::bind_front(compile_quantized, *product),
                                                     true})};
  }
}

}  // namespace weft::cpu
