// How fast these cores read memory that no cache holds, which bounds a language model's decoding.

#include <weft/cores.h>

#include <cstdint>
#include <iostream>
#include <span>
#include <string>
#include <thread>

#include "timing.h"

namespace {

// One word of each line fetches all of it.
std::uint64_t read_lines(std::span<const std::uint64_t> words) {
  constexpr std::size_t line = 8, ahead = 512 * line;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i + ahead < words.size(); i += line) {
    __builtin_prefetch(&words[i + ahead], 0, 2);
    sum += words[i];
  }
  return sum;
}

}  // namespace

// Usage: bandwidth [THREADS]
int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::stoi(argv[1]) : weft::usable_cores();
  const std::vector<std::uint64_t> words(std::size_t{1} << 26, 1);
  const std::size_t share = words.size() / threads;
  std::vector<std::uint64_t> sums(threads);
  const double ms = median_ms(0.5, [&] {
    std::vector<std::jthread> readers;
    readers.reserve(threads);
    for (int i = 0; i < threads; ++i)
      readers.emplace_back([&, i] { sums[i] += read_lines({&words[i * share], share}); });
  });
  std::cout << double(words.size() * sizeof words[0]) / ms / 1e6 << " GB/s\n";
}
