// Whatever fusion and memory planning make of random programs. Integers keep every result exact.

#include <catch2/catch.hpp>

#include <random>

#include "core/text.h"
#include "devices/gpu/kernels/comparison.h"

namespace weft::testing {
namespace {

class RandomProgram {
 public:
  explicit RandomProgram(int seed) : random_(seed) {}

  Shape input_shape() {
    const std::vector<Shape> shapes{{3, 5, 7},    {1, 40, 33}, {70, 1, 4},   {2, 3, 300},
                                    {1, 1, 5000}, {9, 9, 9},   {32, 32, 64}, {1100, 2, 3}};
    return shapes[below(std::ssize(shapes))];
  }

  // Every value broadcasts to the shape of the inputs.
  Prims build(const Prims& inputs) {
    values_ = inputs;
    for (int i = 0; i < 8; ++i) values_.push_back(next());
    if (below(2) == 0)
      inputs[0].builder().add_update(inputs[0], broadcast_to(any(), inputs[0].shape()) + 1, 0);
    return {values_.back(), any(), transpose(any(), {2, 0, 1})};
  }

 private:
  int below(int64_t bound) { return int(random_() % bound); }
  // Mostly a recent one, which makes for long chains.
  Prim any() { return values_.end()[-1 - below(below(3) == 0 ? std::ssize(values_) : 2)]; }

  Prim next() {
    const std::vector<Dims> axes{{2}, {2}, {1, 2}, {0}, {0, 1}, {1}, {0, 1, 2}};
    const Prim x = any(), y = any();
    const Fn combine = below(2) == 0 ? Fn::add : Fn::max;
    switch (below(8)) {
      case 0: return x * y;
      case 1: return x - y;
      case 2: return where(x < y, x, 3);
      case 3: return reverse(x, below(3)) ^ y;
      case 4: return cast(cast(x, i8), i32) + y;
      case 5: return x - reduce(combine, x, axes[below(3)], true);
      default: return reduce(combine, x, axes[below(std::ssize(axes))], true);
    }
  }

  std::mt19937 random_;
  Prims values_;
};

TEST_CASE("random programs match the CPU", "[gpu]") {
  std::vector<ProgramCase> cases;
  for (int seed = 0; seed < 24; ++seed) {
    const Shape shape = RandomProgram(seed).input_shape();
    cases.push_back({cat("seed ", seed),
                     {noise(i32, shape, -99, 99), noise(i32, shape, -50, 50)},
                     [seed](const Prims& x) { return RandomProgram(seed).build(x); }});
  }
  compare_with_cpu(cases);
}

}  // namespace
}  // namespace weft::testing
