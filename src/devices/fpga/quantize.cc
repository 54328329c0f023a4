#include "devices/fpga/quantize.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace weft::fpga {
namespace {

double largest_of(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) {
    if (!std::isfinite(value)) throw std::runtime_error("fixed point has no infinity or NaN");
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

// The most bits after the point with which numbers of up to this size fit in a word of `width`
// bits.
int fraction_bits(double largest, int width = 16) {
  return largest == 0 ? 200 : int(std::floor(std::log2((std::ldexp(1, width - 1) - 1) / largest)));
}

Words in_fixed_point(std::span<const float> values, int bits) {
  const double scale = std::ldexp(1, bits);
  Words words;
  for (const float value : values) words.push_back(std::int16_t(std::lround(value * scale)));
  return words;
}

}  // namespace

std::vector<float> run_in_fixed_point(Accelerator& accelerator, const LayerShape& shape,
                                      std::span<const float> images, std::span<const float> kernel,
                                      std::span<const float> biases) {
  const int kernel_bits = fraction_bits(largest_of(kernel)),
            bias_bits = fraction_bits(largest_of(biases), 46);
  FixedLayer layer{shape, in_fixed_point(kernel, kernel_bits)};
  std::vector<double> gains(shape.filters);
  for (std::size_t i = 0; i < kernel.size(); ++i) gains[i % shape.filters] += std::abs(kernel[i]);
  const bool uses_table = shape.activation >= Activation::sigmoid;

  std::vector<float> results;
  const std::size_t size = shape.down.input * shape.across.input * shape.channels;
  for (; !images.empty(); images = images.subspan(size)) {
    const double largest = largest_of(images.first(size));
    // The biases must fit too, and the shift to a table's scale.
    const int product_bits = std::min({kernel_bits + fraction_bits(largest), bias_bits,
                                       uses_table ? table_input_bits + 47 : bias_bits});
    double bound = 0;
    layer.biases.clear();
    for (int64_t filter = 0; filter < shape.filters; ++filter) {
      bound = std::max(bound, gains[filter] * largest + std::abs(biases[filter]));
      layer.biases.push_back(std::llround(std::ldexp(double(biases[filter]), product_bits)));
    }
    layer.shift = std::clamp(
        16 + product_bits - (uses_table ? table_input_bits : fraction_bits(bound)), 1, 63);
    const double unit =
        std::ldexp(1, uses_table ? -table_output_bits : layer.shift - 16 - product_bits);
    for (const std::int16_t word :
         accelerator.run(layer, in_fixed_point(images.first(size), product_bits - kernel_bits)))
      results.push_back(float(word * unit));
  }
  return results;
}

}  // namespace weft::fpga
