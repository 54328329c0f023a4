// Prints the simulated clocks, and the multipliers' useful share of them, for the demo's two
// layers.

#include <Vaccelerator.h>

#include <cstdio>

#include "devices/fpga/accelerator.h"
#include "devices/fpga/simulated_bus.h"

using namespace weft::fpga;

int main() {
  SimulatedBus<Vaccelerator> bus;
  Accelerator accelerator(bus);
  for (const auto& [side, channels, filters] : {std::tuple{28, 1, 32}, {14, 32, 64}}) {
    const Axis axis{.input = side, .kernel = 3, .pad = 1, .output = side, .pool = 2};
    const FixedLayer layer{{axis, axis, channels, filters, Activation::relu},
                           Words(9 * channels * filters),
                           std::vector<int64_t>(filters)};
    const std::uint32_t before = bus.read(address::clocks);
    accelerator.run(layer, Words(side * side * channels));
    const std::uint32_t clocks = bus.read(address::clocks) - before;
    std::printf(
        "%u %f\n", clocks,
        double(layer.taps() * filters * side * side) / double(clocks * accelerator.multipliers()));
  }
}
