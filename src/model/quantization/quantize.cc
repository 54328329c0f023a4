// Rounds one matrix, a tile at a time.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/simd/weight_rounding.h"
#include "devices/cpu/strided.h"
#include "program/ir/quantized_product.h"
#include "weft/quantized.h"

namespace weft {
namespace {

constexpr int64_t tile = QuantizedProduct::tile;

void require_roundable(const Tensor& weights, WeightFormat format) {
  require(is_float(weights.dtype()) && weights.shape().rank() == 2,
          "only a matrix of floats can be quantised, got ", type_text(weights));
  require(format == WeightFormat::int8 || format == WeightFormat::int4,
          "a matrix can be quantised to int8 or int4 only");
}

// Ones, if it is not given.
std::vector<double> for_each_input(const Tensor& given, int64_t inputs, const char* name) {
  if (!given) return std::vector<double>(inputs, 1);
  require(given.dtype() == f32 && given.shape() == Shape{inputs}, "the ", name, " must be f32 of ",
          Shape{inputs}, ", got ", type_text(given));
  for (const float value : given.data<float>())
    require(std::isfinite(value) && value >= 0, "the ", name, " cannot have ", value);
  return {given.data<float>().begin(), given.data<float>().end()};
}

// About 1 on average, and none near 0: what a sample never used may still be used later.
std::vector<double> tempered(std::vector<double> squares) {
  const double mean = std::reduce(squares.begin(), squares.end()) / double(squares.size());
  for (double& square : squares) square = mean > 0 ? square / mean + 0.02 : 1;
  return squares;
}

// What the kernel takes for each input, and for the padding after them.
struct Columns {
  Columns(const QuantizeOptions& options, int64_t inputs, int64_t padded)
      : factors(padded, 1), importance(padded, 1) {
    const std::vector<double> scales = for_each_input(options.input_scales, inputs, "input scales");
    std::vector<double> squares =
        tempered(for_each_input(options.importance, inputs, "importance"));
    double most = 0;
    for (int64_t i = 0; i < inputs; ++i) {
      require(std::isnormal(float(scales[i])), "an input's scale cannot be ", scales[i]);
      factors[i] = float(1 / scales[i]);
      most = std::max(most, squares[i] *= scales[i] * scales[i]);
    }
    for (int64_t i = 0; i < inputs; ++i) importance[i] = float(std::max(squares[i] / most, 1e-9));
  }

  std::vector<float> factors, importance;
};

// Of some rows, each as if its own mean square were 1.
std::vector<double> column_squares(const Tensor& weights) {
  const int64_t outputs = weights.shape()[0], inputs = weights.shape()[1],
                count = std::min<int64_t>(outputs, 128);
  std::vector<double> squares(inputs);
  std::vector<float> row(inputs);
  for (int64_t sample = 0; sample < count; ++sample) {
    cpu::vector_converter(weights.dtype(), f32)(
        weights.rows(sample * outputs / count, 1).bytes().data(), row.data(), inputs);
    double total = 0;
    for (const double weight : row) total += weight * weight;
    if (!std::isnormal(total)) continue;
    const double inverse = 1 / total;
    for (int64_t i = 0; i < inputs; ++i) squares[i] += inverse * row[i] * row[i];
  }
  return squares;
}

// Whether f16 has scales that are fine enough, and large enough, for a row.
bool suits_half_scales(float largest, int bits) {
  const float step = largest / float(1 << (bits - 1));
  return largest == 0 || (step >= 0x1p-20F && step <= 0x1p15F);
}

// Nothing if the scales' dtype will not do.
std::optional<QuantizedMatrix> rounded(const Tensor& weights, const QuantizeOptions& options,
                                       DType scale_type) {
  const int bits = options.format == WeightFormat::int4 ? 4 : 8;
  const int64_t outputs = weights.shape()[0], inputs = weights.shape()[1];
  const int64_t group = options.group * (scale_type == f32 ? 2 : 1);
  const int64_t tiles = ceil_div(outputs, tile), groups = ceil_div(inputs, group),
                words = group * bits / 32;
  const Columns each(options, inputs, groups * group);
  const Tensor codes = uninitialized(u8, {tiles, groups, words, tile, 4}),
               scales = uninitialized(scale_type, {tiles, groups, tile});
  const Converter widen = cpu::vector_converter(weights.dtype(), f32),
                  narrow = cpu::vector_converter(f32, scale_type);

  std::atomic<bool> suits = true;
  const auto round_tiles = [&](int64_t first, int64_t last) {
    std::vector<float> rows(tile * inputs), columns(groups * group * tile), wide(groups * tile);
    for (int64_t t = first; t < last && suits; ++t) {
      const int64_t count = std::min(tile, outputs - t * tile);
      widen(weights.bytes().data() + t * tile * inputs * size_of(weights.dtype()), rows.data(),
            count * inputs);
      std::fill(rows.begin() + count * inputs, rows.end(), 0);
      cpu::copy_matrix(rows.data(), {1, inputs}, columns.data(), {tile, 1}, inputs, tile,
                       sizeof(float));
      float largest[tile];
      cpu::round_tile({bits, groups, group, scale_type == f16, columns.data(),
                       options.input_scales ? each.factors.data() : nullptr, each.importance.data(),
                       reinterpret_cast<int32_t*>(codes.bytes().data()) + t * groups * words * tile,
                       wide.data(), largest});
      narrow(wide.data(), scales.bytes().data() + t * groups * tile * size_of(scale_type),
             groups * tile);
      for (int64_t row = 0; row < count; ++row) {
        require(std::isfinite(largest[row]), "cannot quantise a matrix whose row ", t * tile + row,
                " has a weight that is NaN or infinite");
        if (scale_type == f16 && !suits_half_scales(largest[row], bits)) suits = false;
      }
    }
  };
  if (codes.count() > 0)
    share_out(options.threads > 0 ? options.threads : usable_cores(),
              double(weights.count()) * (bits == 4 ? 3 : 0.5), tiles, round_tiles);
  if (!suits) return std::nullopt;
  return QuantizedMatrix{
      outputs, inputs, bits, codes,
      scales,  {},     {},   options.input_scales ? options.input_scales.clone() : Tensor()};
}

}  // namespace

QuantizedMatrix quantize(const Tensor& weights, const QuantizeOptions& options) {
  require_roundable(weights, options.format);
  constexpr int64_t max_group = QuantizedProduct::max_group / 2;
  require(options.group > 0 && options.group % 16 == 0 && options.group <= max_group,
          "a group must have a multiple of 16 inputs, up to ", max_group, ", got ", options.group);
  std::optional<QuantizedMatrix> matrix = rounded(weights, options, f16);
  return matrix ? std::move(*matrix) : *rounded(weights, options, f32);
}

Tensor balancing_scales(const Tensor& weights, const Tensor& importance, WeightFormat format) {
  require_roundable(weights, format);
  const int64_t count = weights.shape()[1];
  const std::vector<double> inputs = tempered(for_each_input(importance, count, "importance")),
                            columns = tempered(column_squares(weights));
  // With 8 bits, the inputs are rounded as coarsely as the weights. With 4, the weights' error is
  // nearly all, and a group's scale already follows its most important inputs.
  const bool is_even = format == WeightFormat::int8;
  const Tensor scales(f32, {count});
  for (int64_t i = 0; float& scale : scales.data<float>()) {
    scale = float(std::pow(columns[i], is_even ? 0.25 : 0.375) /
                  std::pow(inputs[i], is_even ? 0.25 : 0.125));
    ++i;
  }
  return scales;
}

}  // namespace weft
