// Complex numbers in graphs of several nodes: the public functions, variables and control flow.

#include <catch2/catch.hpp>

#include <numbers>
#include <sstream>

#include "ops/complex/numbers.h"
#include "ops/driver/compare.h"
#include "weft/control_flow.h"
#include "weft/gradients.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

using Z = Complex;

void require_result(const Value& value, const Tensor& expected) {
  require_close(Session(value.graph()).run({.fetches = {value}})[0], expected, 1e-12, value.name());
}

#define CHECK_RESULT(...) CHECK_NOTHROW(require_result(__VA_ARGS__))

TEST_CASE("complex numbers are put together and taken apart") {
  Graph g;
  const Value x = g.constant(values({3, -1})), z = make_complex(x, -4);
  CHECK_RESULT(2 * z + 0.5, numbers({{6.5, -8}, {-1.5, -8}}));
  CHECK_RESULT(conjugate(z), numbers({{3, 4}, {-1, 4}}));
  CHECK_RESULT(real_part(z) + imaginary_part(z), values({-1, -5}));
  CHECK_RESULT(abs(z), values({5, std::sqrt(17)}));
  CHECK_RESULT(phase(z), values({std::atan2(-4, 3), std::atan2(-4, -1)}));
  CHECK_RESULT(conjugate(real_part(x)) + imaginary_part(x), values({3, -1}));
  CHECK_RESULT(phase(x), values({0, std::numbers::pi}));
  CHECK_THROWS_WITH(z * x, Catch::Contains("must be c128, got f64"));
}

TEST_CASE("matmul transposes a batch without conjugating it") {
  Graph g;
  const Value z = g.constant(numbers({{0, 1}, {0, 2}}).reshaped({1, 2, 1}));
  CHECK_RESULT(matmul(z, z, {.transpose_a = true}), numbers({-5}).reshaped({1, 1, 1}));
}

TEST_CASE("a complex tensor is printed and cast") {
  const Tensor z = numbers({{1.5, -2}, {0, 3}}).cast(c64);
  std::ostringstream out;
  out << z;
  CHECK(out.str() == "c64[2] [1.5-2i, 0+3i]");
  CHECK_NOTHROW(require_close(z.cast(i32), ints({1, 0}), 0, "the real parts"));
}

TEST_CASE("views of a computed complex tensor have the right elements") {
  const bool optimizes = GENERATE(false, true);
  // Too large to be folded as it is compiled.
  const Tensor re = uniform({90, 70}), im = uniform({70});
  Graph g;
  const Value x = g.input("x", f64, {dynamic, 70}), y = g.input("y", f64, {70});
  const auto viewed = [](const Value& all) {
    return slice(transpose(reshape(all, {-1, 30}), {1, 0}), {3, 5}, {20, 150});
  };
  const Value z = viewed(make_complex(x, y));
  const Value expected = make_complex(viewed(x), viewed(broadcast_to(y, shape_of(x))));
  const Tensors results =
      Session(g, {.optimize = optimizes})
          .prepare({{x, y}, {z * z, z, expected * expected, expected}})({re, im});
  CHECK_NOTHROW(require_close(results[0], results[2], 0, "the squares"));
  CHECK_NOTHROW(require_close(results[1], results[3], 0, "the view"));
}

TEST_CASE("gradient descent moves a complex variable to its target") {
  const DType dtype = GENERATE(c64, c128);
  const Tensor target = scattered({5000}).cast(dtype);
  Graph g;
  const Variable w = g.variable("w", Tensor(dtype, {5000}));
  const Value loss = sum(square(abs(w - g.constant(target))));
  Session session(g);
  const Step descend = session.prepare({.effects = {w.assign_sub(0.25 * gradients(loss, w)[0])}});
  for (int i = 0; i < 30; ++i) descend();
  CHECK_NOTHROW(require_close(session.run({.fetches = {w}})[0], target, 1e-6, "the variable"));
}

TEST_CASE("an optimiser refuses a complex variable, and does not just leave it out") {
  Graph g;
  const Value loss = abs(g.variable("z", numbers({1}))) * g.variable("x", values({1}));
  CHECK_THROWS_WITH(Adam().minimize(sum(loss)), Catch::Contains("\"z\" is complex"));
}

TEST_CASE("rows are added to a complex variable") {
  Graph g;
  const Variable w = g.variable("w", numbers({1, 2, 3}));
  Session session(g);
  session.run({.effects = {w.scatter_add(g.constant(ints({2, 2})),
                                         g.constant(numbers({{0, 1}, {1, 1}})))}});
  CHECK_NOTHROW(
      require_close(session.run({.fetches = {w}})[0], numbers({1, 2, {4, 2}}), 0, "the variable"));
}

TEST_CASE("complex gradients pass through loops, branches and lists") {
  // A loop of 3 is unrolled, and one of 600 is not.
  const int length = GENERATE(3, 600);
  const auto filter = [&](const Values& in) {
    Graph g = in[0].graph();
    const Value rows = list_of_rows(in[0]);
    const Values last = while_loop(
        {g.constant(integer(0)), zeros_like(in[1]), empty_list(g, c128, {2})},
        [&](const Values& state) { return state[0] < length; },
        [&](const Values& state) {
          const Value next = state[1] * in[1] + list_get(rows, state[0] % 3);
          return Values{state[0] + 1, next, list_push(state[2], next)};
        });
    const Value total = mean(list_stack(last[2])) + list_get(last[2], 1);
    return cond(
        sum(abs(total)) > 0, [&] { return fft(total); }, [&] { return -total; });
  };
  const GradientCheck check = check_gradients(filter, {scattered({3, 2}), scattered({2}, 0.6)});
  INFO(check);
  CHECK(check.passed);
}

TEST_CASE("the gradient check sees a missing conjugate") {
  const auto wrong = [](const Values& in) {
    return custom_gradient(square(in[0]), in[0],
                           [&](const Value& dy) { return Values{2 * dy * in[0]}; });
  };
  CHECK_FALSE(check_gradients(wrong, {scattered({3})}).passed);
}

}  // namespace
}  // namespace weft::testing
