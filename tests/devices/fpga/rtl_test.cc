// The RTL, through its driver, against a model in plain integers.

#include <Vaccelerator.h>
#include <Vpointwise.h>
#include <Vwide.h>
#include <catch2/catch.hpp>

#include <cmath>

#include "devices/fpga/accelerator.h"
#include "devices/fpga/simulated_bus.h"

namespace weft::fpga {
namespace {

int64_t activated(const FixedLayer& layer, int64_t total) {
  const __int128 exact =
      (__int128(total) * 65536 + (__int128(1) << (layer.shift - 1))) >> layer.shift;
  const auto scaled = int64_t(std::clamp<__int128>(exact, -32768, 32767));
  if (layer.activation == Activation::none) return scaled;
  if (layer.activation == Activation::relu) return std::max<int64_t>(scaled, 0);
  const double x = (double(scaled & ~31) + 15.5) / 4096;
  return std::min(
      std::lround(32768 *
                  (layer.activation == Activation::tanh ? std::tanh(x) : 1 / (1 + std::exp(-x)))),
      32767L);
}

int64_t convolved(const FixedLayer& layer, const Words& image, int64_t row, int64_t column,
                  int64_t filter) {
  const Axis &down = layer.down, &across = layer.across;
  int64_t total = layer.biases[filter];
  for (int64_t tap = 0; tap < layer.taps(); ++tap) {
    const int64_t y =
        row * down.stride - down.pad + tap / layer.channels / across.kernel * down.dilation;
    const int64_t x = column * across.stride - across.pad +
                      tap / layer.channels % across.kernel * across.dilation;
    if (y < 0 || y >= down.input || x < 0 || x >= across.input) continue;
    total += image[(y * across.input + x) * layer.channels + tap % layer.channels] *
             layer.kernel[tap * layer.filters + filter];
  }
  return activated(layer, total);
}

Words modelled(const FixedLayer& layer, const Words& image) {
  const Axis &down = layer.down, &across = layer.across;
  Words result(down.pooled() * across.pooled() * layer.filters);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t y = i / layer.filters / across.pooled(), x = i / layer.filters % across.pooled(),
                  area = down.pool * across.pool;
    int64_t sum = 0, greatest = -32768;
    for (int64_t k = 0; k < area; ++k) {
      const int64_t value = convolved(layer, image, y * down.pool + k / across.pool,
                                      x * across.pool + k % across.pool, i % layer.filters);
      sum += value;
      greatest = std::max(greatest, value);
    }
    result[i] = std::int16_t(layer.pools_mean ? (sum * (65536 / area) + 32768) >> 16 : greatest);
  }
  return result;
}

class RandomLayers {
 public:
  FixedLayer layer() {
    const int64_t kernel = 1 + 2 * between(0, 2);
    FixedLayer layer{{axis(kernel), axis(kernel), between(1, 7), between(1, 7),
                      Activation(between(0, 3)), between(0, 1) == 1}};
    layer.kernel = words(layer.taps() * layer.filters);
    for (int64_t i = 0; i < layer.filters; ++i)
      layer.biases.push_back(between(-(1L << 45), 1L << 45) >> between(0, 20));
    layer.shift = int(rarely() ? between(1, 63) : between(29, 35));
    return layer;
  }

  Words words(int64_t count) {
    Words all(count);
    for (std::int16_t& word : all)
      word = std::int16_t(rarely() ? between(32767, 32768) : between(-32768, 32767));
    return all;
  }

 private:
  int64_t between(int64_t low, int64_t high) { return low + int64_t(random_() % (high - low + 1)); }
  bool rarely() { return between(0, 7) == 0; }

  Axis axis(int64_t kernel) {
    Axis axis{rarely() ? between(60, 90) : between(1, 13), rarely() ? between(1, 7) : kernel,
              rarely() ? between(2, 4) : 1, rarely() ? 2 : 1};
    const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
    axis.pad = between(0, reach - 1 + rarely());
    axis.output =
        std::max<int64_t>(axis.input + axis.pad + between(0, reach / 2) - reach, 0) / axis.stride +
        1;
    axis.pool = std::min(rarely() ? between(3, 8) : between(1, 2), axis.output);
    return axis;
  }

  std::mt19937_64 random_;
};

TEMPLATE_TEST_CASE("random layers match the model bit for bit, however the streams stall", "",
                   Vaccelerator, Vwide, Vpointwise) {
  SimulatedBus<TestType> bus(GENERATE(0.0, 0.4));
  Accelerator accelerator(bus);
  RandomLayers random;
  int64_t saturated = 0, results = 0;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    const FixedLayer layer = random.layer();
    const Words image = random.words(layer.down.input * layer.across.input * layer.channels),
                expected = modelled(layer, image);
    REQUIRE((accelerator.run(layer, image) == expected));
    saturated += std::count(expected.begin(), expected.end(), 32767);
    results += std::ssize(expected);
  }
  CHECK((saturated > results / 50 && saturated < results / 2));
}

TEST_CASE("the multipliers are busy through the demo's second convolution") {
  SimulatedBus<Vaccelerator> bus;
  Accelerator accelerator(bus);
  const Axis axis{.input = 14, .kernel = 3, .pad = 1, .output = 14, .pool = 2};
  const FixedLayer layer{
      {axis, axis, 32, 64, Activation::relu}, Words(9 * 32 * 64), std::vector<int64_t>(64)};
  accelerator.run(layer, Words(14 * 14 * 32));
  CHECK(bus.read(address::busy_clocks) == 14 * 14 * 16 * 22);
  CHECK(14 * 14 * 9 * 32 * 64 >
        0.85 * double(accelerator.multipliers() * bus.read(address::clocks)));
  CHECK_THROWS_WITH(bus.read(address::start), Catch::Contains("could not be read"));
}

}  // namespace
}  // namespace weft::fpga
