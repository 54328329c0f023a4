// The accelerator as a plug-in, with its simulation on the other side of the bus. Its memory is the
// host's, from which the driver streams.

#include "weft/plugin.h"

#include <Vaccelerator.h>

#include <algorithm>
#include <string>

#include "devices/fpga/matching.h"
#include "devices/fpga/quantize.h"
#include "devices/fpga/simulated_bus.h"

namespace weft::fpga {
namespace {

struct Device {
  SimulatedBus<Vaccelerator> bus;
  Accelerator accelerator{bus};
};

float* start_of(const WeftView& view) { return static_cast<float*>(view.memory) + view.offset; }
std::span<float> elements_of(const WeftView& view) {
  return {start_of(view), std::size_t(count_of(view))};
}

// Without a convolution, a few channels at a time go through a kernel that changes nothing.
std::vector<float> pass_through(Accelerator& accelerator, const Match& match,
                                std::span<const float> biases) {
  constexpr int64_t at_once = 6;
  const std::span<float> images = elements_of(*match.images);
  const int64_t channels = match.shape.channels;
  std::vector<float> results(count_of(*match.result));
  for (int64_t first = 0; first < channels; first += at_once) {
    LayerShape part = match.shape;
    const int64_t count = part.channels = part.filters = std::min(at_once, channels - first);
    const auto place = [&](int64_t i) { return i / count * channels + first + i % count; };
    std::vector<float> identity(count * count), some(images.size() / channels * count);
    for (int64_t i = 0; i < count; ++i) identity[i * count + i] = 1;
    for (int64_t i = 0; i < std::ssize(some); ++i) some[i] = images[place(i)];
    some = run_in_fixed_point(accelerator, part, some, identity, biases.subspan(first, count));
    for (int64_t i = 0; i < std::ssize(some); ++i) results[place(i)] = some[i];
  }
  return results;
}

void run_layer(Accelerator& accelerator, const Match& match) {
  std::vector<float> biases(match.shape.filters);
  for (int64_t i = 0; match.bias && i < match.shape.filters; ++i)
    biases[i] = start_of(*match.bias)[i * match.bias->strides[match.bias->rank - 1]];
  std::ranges::copy(match.kernel
                        ? run_in_fixed_point(accelerator, match.shape, elements_of(*match.images),
                                             elements_of(*match.kernel), biases)
                        : pass_through(accelerator, match, biases),
                    start_of(*match.result));
}

// No exception may cross into C.
template <class Work>
const char* reporting(Work work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

constexpr WeftPlugin plugin{
    .size = sizeof(WeftPlugin),
    .version = WEFT_PLUGIN_VERSION,
    .type = "FPGA",
    .description = "a convolution accelerator in 16-bit fixed point, simulated by Verilator",
    .memory_bytes = UINT64_MAX,
    .tolerance = 0.01,
    .open = [](void** device) { return reporting([&] { *device = new Device; }); },
    .close = [](void* device) { delete static_cast<Device*>(device); },
    .allocate = [](void*, std::size_t bytes,
                   void** memory) { return reporting([&] { *memory = operator new(bytes); }); },
    .release = [](void*, void* memory) { operator delete(memory); },
    .upload =
        [](void*, void* memory, std::size_t offset, const void* from, std::size_t bytes) {
          return reporting([&] { std::memcpy(static_cast<char*>(memory) + offset, from, bytes); });
        },
    .download =
        [](void*, void* memory, std::size_t offset, void* to, std::size_t bytes) {
          return reporting([&] { std::memcpy(to, static_cast<char*>(memory) + offset, bytes); });
        },
    .take =
        [](void*, const WeftInstruction* const* instructions, int64_t count, double*) {
          return Match({instructions, std::size_t(count)}).count;
        },
    .run =
        [](void* device, const WeftInstruction* const* instructions, int64_t count) {
          return reporting([&] {
            run_layer(static_cast<Device*>(device)->accelerator,
                      Match({instructions, std::size_t(count)}));
          });
        },
};

}  // namespace
}  // namespace weft::fpga

const WeftPlugin* weft_plugin() { return &weft::fpga::plugin; }
