// How a graph is optimised, threaded and placed, and which shapes it ran before, change no result.

#include <catch2/catch.hpp>

#include <algorithm>
#include <random>

#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

// Every value has three axes, and one whose size is dynamic is the batch.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : engine_(seed), is_smooth_(seed % 2 == 0) {
    const Value x = graph.input("x", f32, {dynamic, size(), size()});
    step.feeds = {x};
    values_ = {x};
    for (int i = 0; i < 24; ++i) values_.push_back(grown(recent()));
    step.fetches = {values_.back(), recent(), values_[below(values_.size())]};
    // At a kink, rounding may choose either side's gradient.
    if (is_smooth_) step.fetches.push_back(gradients(mean(values_.back()) + mean(x), {x})[0]);
  }

  Tensor feed(std::int64_t batch) const {
    const Shape& shape = step.feeds[0].shape();
    return uniform({batch, shape[1], shape[2]}, -1, 1).cast(f32);
  }

  Graph graph;
  StepSpec step;

 private:
  std::int64_t below(std::size_t bound) { return std::int64_t(engine_() % bound); }
  // On both sides of the widths of vectors.
  std::int64_t size() { return Dims{1, 2, 3, 7, 8, 16, 17, 33, 48}[below(9)]; }
  Value recent() { return values_.end()[-1 - below(std::min<std::size_t>(values_.size(), 3))]; }
  Value weights(const Shape& shape) { return graph.constant(uniform(shape, -1, 1).cast(f32)); }

  // An earlier value, averaged until it broadcasts to the shape of `x`.
  Value partner(const Value& x) {
    const Value other = values_[below(values_.size())];
    Dims axes;
    for (int axis = 0; axis < 3; ++axis) {
      if (other.shape()[axis] != x.shape()[axis]) axes.push_back(axis);
    }
    return axes.empty() ? other : mean(other, {axes, true});
  }

  Value grown(const Value& x) {
    const int axis = int(below(3));
    const bool is_resizable = x.shape()[axis] != dynamic && x.shape()[axis] < 64;
    switch (below(5)) {
      case 0: return is_smooth_ ? smooth(x) : kinked(x, axis);
      case 1: return is_resizable ? resized(x, axis) : smooth(x);
      case 2: return x.shape()[2] != dynamic ? product(x) : smooth(x);
      case 3: {
        Dims order = {0, 1, 2};
        std::swap(order[axis], order[(axis + 1) % 3]);
        return transpose(x, order);
      }
      default: return smooth(x);
    }
  }

  // These keep values near one, so that one tolerance serves.
  Value smooth(const Value& x) {
    switch (below(9)) {
      case 0: return tanh(x * 1.5);
      case 1: return sigmoid(x) * x;
      case 2: return gelu(x);
      case 3: return softmax(x);
      case 4: return (x + partner(x)) * 0.5;
      case 5: return x * tanh(partner(x));
      case 6: return x / (1 + square(partner(x)));
      case 7: {
        const Value centred = x - mean(x, {Dims{2}, true});
        return centred * rsqrt(mean(square(centred), {Dims{2}, true}) + 0.5);
      }
      default: return x * 1 + 0;
    }
  }

  Value kinked(const Value& x, int axis) {
    switch (below(4)) {
      case 0: return relu(x);
      case 1: return minimum(x, partner(x));
      case 2: return where(x > 0, x, x * 0.2);
      default: return x - max(x, {Dims{axis}, true}) * 0.5;
    }
  }

  Value resized(const Value& x, int axis) {
    const std::int64_t length = x.shape()[axis];
    switch (below(5)) {
      case 0: return concat({x, sin(x)}, axis);
      case 1: {
        Dims multiples(3, 1);
        multiples[axis] = 2;
        return tile(x, multiples);
      }
      case 2: {
        std::vector<std::array<std::int64_t, 2>> widths(3);
        widths[axis] = {below(3), below(3)};
        return pad(x, widths);
      }
      case 3: {
        Dims begin(3, 0);
        begin[axis] = below(length);
        return slice(x, begin, Dims(3, -1));
      }
      default: {
        Dims indices(size());
        for (std::int64_t& index : indices) index = below(length);
        return gather(x, graph.constant(ints(indices)), axis);
      }
    }
  }

  Value product(const Value& x) {
    const std::int64_t depth = x.shape()[2], width = size();
    switch (below(3)) {
      case 0: return tanh(matmul(x, weights({depth, width})) + weights({width}));
      case 1: return matmul(x, weights({width, depth}), {.transpose_b = true}) / double(depth);
      default: return matmul(softmax(matmul(x, x, {.transpose_b = true}) / double(depth)), x);
    }
  }

  std::mt19937 engine_;
  bool is_smooth_;
  Values values_;
};

TEST_CASE("random graphs give the same results however they are run") {
  const unsigned seed = GENERATE(Catch::Generators::range(0U, 100U));
  CAPTURE(seed);
  const RandomGraph random(seed);
  const std::vector<SessionOptions> ways = {
      {.threads = 1},
      {.threads = 3},
      {.threads = 2, .cpu_devices = 3, .scatter_seed = seed},
  };
  std::vector<Step> steps;
  for (const SessionOptions& options : ways) {
    steps.push_back(Session(random.graph, options).prepare(random.step));
  }
  for (const std::int64_t batch : {3, 1, 40, 3}) {
    CAPTURE(batch);
    const Tensor x = random.feed(batch);
    const Tensors expected =
        Session(random.graph, {.threads = 1, .optimize = false}).prepare(random.step)({x});
    for (std::size_t way = 0; way < steps.size(); ++way) {
      CAPTURE(way);
      const Tensors results = steps[way]({x});
      for (std::size_t i = 0; i < results.size(); ++i) {
        CHECK_NOTHROW(require_close(results[i], expected[i], 1e-4, "a fetch"));
      }
    }
  }
}

}  // namespace
}  // namespace weft::testing
