#include "core/threads.h"

#include <catch2/catch.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/interruption.h"

namespace weft {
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
  CHECK(runner[1] != runner[0]);
}

// False if a piece was left out, or two ran at once under one thread's number.
bool counts_to(int count) {
  std::atomic<int> total = 0, users[3] = {};
  parallel_for(
      3, count,
      [&](int64_t first, int64_t last, int thread) {
        total += users[thread]++ == 0 ? int(last - first) : count;
        --users[thread];
      },
      4);
  return total == count;
}

TEST_CASE("many callers share the helpers") {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int count = 1; count < 2000; ++count) wrong += !counts_to(count);
    });
  }
  callers.clear();
  CHECK(wrong == 0);
}

TEST_CASE("the child of a fork has helpers of its own") {
  REQUIRE(counts_to(100));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    std::atomic<int> arrived = 0;
    parallel_for(2, 2, [&](int64_t, int64_t, int) {
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("no piece begins after a stop") {
  std::stop_source source;
  const std::stop_token stop = source.get_token();
  const Interruption interruption({}, stop);
  std::atomic<int> begun = 0;
  parallel_for(
      2, 100,
      [&](int64_t, int64_t, int) {
        ++begun;
        source.request_stop();
      },
      50);
  CHECK(begun <= 2);
}

}  // namespace
}  // namespace weft
