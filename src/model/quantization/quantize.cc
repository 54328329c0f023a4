// Rounds one matrix, a tile at a time.

#include <algorithm>
#include <atomic>
#include <cmath>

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

// In (0, 1], for `count` inputs. One that the data never used may still be used later.
std::vector<float> relative_importance(const Tensor& given, int64_t inputs, int64_t count) {
  std::vector<float> importance(count, 1);
  if (!given) return importance;
  require(given.dtype() == f32 && given.shape() == Shape{inputs}, "the importance must be f32 of ",
          Shape{inputs}, ", got ", type_text(given));
  float most = 0;
  for (const float value : given.data<float>()) {
    require(std::isfinite(value) && value >= 0, "an input's importance cannot be ", value);
    most = std::max(most, value);
  }
  for (int64_t i = 0; most > 0 && i < inputs; ++i)
    importance[i] = std::max(given.data<float>()[i] / most, 1e-6F);
  return importance;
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
  // Half a bit for each weight.
  const auto group = int64_t(16 * size_of(scale_type));
  const int64_t tiles = ceil_div(outputs, tile), groups = ceil_div(inputs, group),
                words = group * bits / 32;
  const std::vector<float> importance =
      relative_importance(options.importance, inputs, groups * group);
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
      cpu::round_tile({bits, groups, group, scale_type == f16, columns.data(), importance.data(),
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
    share_out(usable_cores(), double(weights.count()) * (bits == 4 ? 3 : 0.5), tiles, round_tiles);
  if (!suits) return std::nullopt;
  return QuantizedMatrix{outputs, inputs, bits, codes, scales};
}

}  // namespace

QuantizedMatrix quantize(const Tensor& weights, const QuantizeOptions& options) {
  require(is_float(weights.dtype()) && weights.shape().rank() == 2,
          "only a matrix of floats can be quantised, got ", type_text(weights));
  require(options.format == WeightFormat::int8 || options.format == WeightFormat::int4,
          "a matrix can be quantised to int8 or int4 only");
  std::optional<QuantizedMatrix> matrix = rounded(weights, options, f16);
  return matrix ? std::move(*matrix) : *rounded(weights, options, f32);
}

}  // namespace weft
