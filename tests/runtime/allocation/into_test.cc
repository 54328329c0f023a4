// A program of its own, since it counts every allocation of the process.

#include <catch2/catch.hpp>

#include <atomic>

#include "support/elements.h"
#include "weft/weft.h"

// A sanitizer has its own malloc.
#ifndef WEFT_SANITIZED
namespace {
std::atomic<long> allocations;
}

extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return memalign(alignment, bytes);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  return (*memory = memalign(alignment, bytes)) ? 0 : ENOMEM;
}
}

TEST_CASE("a warm step into the caller's outputs allocates nothing") {
  using namespace weft;
  Graph g;
  const Value images = g.input("images", f32, {dynamic, 16, 16, 8});
  const Value labels = g.input("labels", i32, {dynamic});
  const Value features = max_pool(relu(BatchNorm()(Conv2D(32, {3, 3})(images), Mode::training)));
  const Value logits = Dense(10)(Dropout(0.1)(reshape(features, {-1, 7 * 7 * 32}), Mode::training));
  const Value loss = mean(sparse_softmax_cross_entropy(logits, labels));
  const Effects update = GENERATE(true, false) ? Effects{Adam().minimize(loss)} : Effects();
  const Step step = Session(g, {.threads = GENERATE(1, 2), .device = "cpu"})
                        .prepare({{images, labels}, {loss, softmax(logits)}, update});

  const Tensors feeds{Tensor(f32, {8, 16, 16, 8}), Tensor(i32, {8})};
  const Tensors outputs{Tensor(f32, {}), Tensor(f32, {8, 10})};
  const long cold = allocations;
  step.into(feeds, outputs);
  const long warm = allocations;
  for (int i = 0; i < 5; ++i) step.into(feeds, outputs);
  const long end = allocations;
  CHECK(warm > cold);
  CHECK(end == warm);
  CHECK(outputs[0].item<float>() > 0);
}
#endif

namespace weft {
namespace {

using Catch::Contains;

TEST_CASE("every kind of result reaches the caller's outputs") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic}), y = x * 2;
  const Variable v = g.variable("v", Tensor::of<float>({7, 8}));
  Values fetches{y, y, x, v, g.constant(Tensor::of<float>({5, 6})), reshape(y + 1, {2, 1})};
  // A host op needs the executor.
  if (GENERATE(false, true)) fetches[1] = apply("Unique", {y})[0];
  const Step step = Session(g).prepare({{x}, fetches});

  std::vector<float> memory(13);
  Tensors outputs;
  for (int i = 0; i < 6; ++i)
    outputs.push_back(
        Tensor::wrap(std::span(memory).subspan(1 + 2 * i, 2), i == 5 ? Shape{2, 1} : Shape{2}));
  step.into(Tensors{Tensor::of<float>({1, 2})}, outputs);
  CHECK(memory == std::vector<float>{0, 2, 4, 2, 4, 1, 2, 7, 8, 5, 6, 3, 5});
}

TEST_CASE("an output may be a feed too") {
  Graph g;
  const Value a = g.input("a", f32, {2, 2}), b = g.input("b", f32, {2, 2});
  const Tensors state{Tensor::of<float>({1, 2, 3, 4}, {2, 2}),
                      Tensor::of<float>({0, 1, 1, 0}, {2, 2})};
  Session(g).prepare({{a, b}, {matmul(a, b), a}}).into(state, state);
  CHECK(numbers_in(state[0]) == Numbers{2, 1, 4, 3});
  CHECK(numbers_in(state[1]) == Numbers{1, 2, 3, 4});
}

TEST_CASE("outputs that do not fit are refused") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic});
  const Step step = Session(g).prepare({{x}, {-x, x + 1}});
  const Tensors feeds{Tensor(f32, {3})};
  const Tensor good(f32, {3});
  CHECK_THROWS_WITH(step.into(feeds, Tensors{good}), Contains("2 results"));
  CHECK_THROWS_WITH(step.into(feeds, Tensors{good, good}), Contains("overlaps"));
  CHECK_THROWS_WITH(step.into(feeds, Tensors{good, Tensor()}), Contains("output 1"));
  CHECK_THROWS_WITH(step.into(feeds, Tensors{good, Tensor(i32, {3})}), Contains("f32"));
  CHECK_THROWS_WITH(step.into(feeds, Tensors{good, Tensor(f32, {2})}),
                    Contains("f32[3]") && Contains("f32[2]"));
}

}  // namespace
}  // namespace weft
