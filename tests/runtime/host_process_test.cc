// weft leaves the process that hosts it as it found it.

#include <catch2/catch.hpp>
#include <malloc.h>

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <future>
#include <limits>

#include "weft/weft.h"

namespace weft {
namespace {

// One session's whole life, with products and convolutions that are large enough to be shared out.
float train_briefly(std::int64_t size) {
  Graph g;
  const Value images = g.input("images", f32, {dynamic, size, size, 3});
  const Variable kernel = g.variable("kernel", Tensor(f32, {3, 3, 3, 8}));
  const Value features = reshape(conv2d(images + 1, kernel), {8, -1});
  const Value loss = mean(square(matmul(features, features, {.transpose_b = true}) - 1));
  const Effect update = SGD({.learning_rate = 0.1}).minimize(loss);
  Session session(g, {.threads = 2});
  return session.run({{{images, Tensor(f32, {8, size, size, 3})}}, {loss}, {update}})[0]
      .item<float>();
}

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

TEST_CASE("a session changes no signal handler or floating-point mode") {
  const auto handlers = signal_handlers();
  CHECK(train_briefly(48) == 1);
  CHECK((signal_handlers() == handlers));
  CHECK(std::fegetround() == FE_TONEAREST);
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  CHECK(smallest_normal / 2 * 2 == smallest_normal);
}

TEST_CASE("sessions run on many threads at once") {
  std::vector<std::future<float>> losses(8);
  for (auto& loss : losses) loss = std::async(std::launch::async, train_briefly, 48);
  for (auto& loss : losses) CHECK(loss.get() == 1);
}

TEST_CASE("memory, threads and file handles are flat over 1,000 sessions") {
  train_briefly(48);
  for (int i = 0; i < 20; ++i) train_briefly(6);
  const std::size_t bytes = mallinfo2().uordblks;
  const std::ptrdiff_t threads = entries_in("/proc/self/task"), files = entries_in("/proc/self/fd");
  for (int i = 0; i < 1000; ++i) train_briefly(6);
  CHECK(mallinfo2().uordblks < bytes + 64 * std::size_t{1024});
  CHECK(entries_in("/proc/self/task") <= threads);
  CHECK(entries_in("/proc/self/fd") == files);
}

}  // namespace
}  // namespace weft
