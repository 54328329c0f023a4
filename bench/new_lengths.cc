// Times a model's first step at each of many sequence lengths against its warm steps, and reports
// how its memory grows. The input "x" is [1, length, WIDTH]. cold.py runs it.
//
//   new_lengths MODEL WIDTH

#include <weft/weft.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

using namespace weft;

namespace {

double seconds_of(const Step& step, const Tensor& input) {
  const auto start = std::chrono::steady_clock::now();
  step({input});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Not getrusage, which would count the peak of the process that started this one.
long peak_mib() {
  std::ifstream status("/proc/self/status");
  long kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  return kib / 1024;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("usage: new_lengths MODEL WIDTH\n", stderr);
    return 2;
  }
  const Step step = Model(argv[1]).prepare({"x"}, {"y"});
  const auto input = [&](int length) { return Tensor(f32, {1, length, std::stoi(argv[2])}); };
  std::vector<int> lengths(500);
  std::iota(lengths.begin(), lengths.end(), 13);
  std::ranges::shuffle(lengths, std::mt19937());
  step({input(12)});

  std::vector<double> ratios;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    const Tensor x = input(lengths[i]);
    const double cold = seconds_of(step, x);
    if (lengths[i] >= 64 && (lengths[i] < 80 || i % 8 == 0))
      ratios.push_back(cold / seconds_of(step, x));
    if (i % 100 == 99) std::printf("peak after %zu lengths: %ld MiB\n", i + 1, peak_mib());
  }
  std::ranges::sort(ratios);
  std::printf(
      "first step over warm step, at %zu lengths from 64 to 512: median %.2f, highest %.2f\n",
      ratios.size(), ratios[ratios.size() / 2], ratios.back());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
