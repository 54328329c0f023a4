#include "devices/cpu/threads.h"

#include <catch2/catch.hpp>

#include <algorithm>
#include <atomic>
#include <thread>

namespace weft::cpu {
namespace {

TEST_CASE("each index is run once, however the work is cut") {
  const int threads = GENERATE(1, 2, 5), count = GENERATE(1, 7, 1000), pieces = GENERATE(1, 3, 64);
  std::vector<std::atomic<int>> runs(count);
  parallel_for(
      threads, count,
      [&](int64_t first, int64_t last, int) {
        for (int64_t i = first; i < last; ++i) ++runs[i];
      },
      pieces);
  CHECK(std::count(runs.begin(), runs.end(), 1) == count);
}

TEST_CASE("the pieces of a thread that is held up go to another") {
  std::atomic<int> done = 0;
  std::vector<int> runner(8);
  parallel_for(
      2, 8,
      [&](int64_t piece, int64_t, int thread) {
        while (piece == 0 && done < 7) std::this_thread::yield();
        runner[piece] = thread;
        ++done;
      },
      4);
  CHECK(runner[1] == 1);
}

}  // namespace
}  // namespace weft::cpu
