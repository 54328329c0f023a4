// Times a network of two layers on the CPU, on a plug-in, and as the placer chooses, over many
// sizes.
//
//   placement build/bin/libslow_link.so slowlink

#include <weft/weft.h>

#include <cstdio>

#include "timing.h"

using namespace weft;

int main(int argc, char** argv) try {
  if (argc != 3) return std::fputs("usage: placement PLUGIN TYPE\n", stderr), 2;
  std::puts("width  batch     CPU ms  device ms  placed ms  over the better");
  for (const int width : {64, 256, 512, 1024, 2048}) {
    Graph g;
    const Value x = g.input("x", f32, {dynamic, width}), y = Dense(width)(relu(Dense(width)(x)));
    std::vector<Step> steps;
    for (const char* device : {"cpu", static_cast<const char*>(argv[2]), ""})
      steps.push_back(Session(g, {.device = device, .plugins = {argv[1]}}).prepare({{x}, {y}}));
    for (const int batch : {1, 8, 64, 512}) {
      const Tensor input(f32, {batch, width});
      std::vector<double> times[3], ratios;
      for (int round = 0; round < 5; ++round) {
        for (int way = 0; way < 3; ++way)
          times[way].push_back(median_ms(0.02, [&] { steps[way]({input}); }));
        ratios.push_back(times[2].back() / std::min(times[0].back(), times[1].back()));
      }
      std::printf("%5d %6d %10.4f %10.4f %10.4f  %.2fx\n", width, batch, median(times[0]),
                  median(times[1]), median(times[2]), median(ratios));
    }
  }
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
