#include <unistd.h>

#include <cstdio>
#include <sstream>

#include "api/expectations.h"
#include "support/scratch_folder.h"

namespace weft::api_test {
namespace {

std::string stderr_of(const std::function<void()>& work) {
  const test::ScratchFolder folder;
  std::FILE* const file = std::fopen((folder / "text").c_str(), "w");
  const int usual = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  CHECK_NOTHROW(work());
  dup2(usual, STDERR_FILENO);
  close(usual);
  std::fclose(file);
  return read_file(folder / "text");
}

TEST_CASE_METHOD(OnGraph, "shapes, dtypes and handles go to streams") {
  const Value x = g.input("x", f32, {dynamic, 3});
  std::ostringstream text;
  text << x.shape() << ' ' << x.dtype() << ' ' << x << ' ' << g.variable("w", Tensor(i32, {2}))
       << ' ' << Value();
  CHECK(text.str() == "[?,3] f32 x: f32[?,3] w: i32[2] no value");
}

TEST_CASE_METHOD(OnGraph, "evaluate computes in one call") {
  const Variable w = g.variable("w", Tensor::scalar(2.0));
  const Value x = g.input("x", f64, {});
  session.run({.effects = {w.assign(5)}});
  CHECK(evaluate(w * 3).item<double>() == 6);
  CHECK(evaluate(session, w).item<double>() == 5);
  CHECK(evaluate({x + w, x}, {{x, Tensor::scalar(1.0)}}).at(0).item<double>() == 3);
  CHECK_THROWS_WITH(evaluate(x + 1), Contains("must be fed"));
}

TEST_CASE_METHOD(OnGraph, "print writes a value whenever a step computes it") {
  const Value x = of({1, 2.5});
  const Value y = sum(print(x * 2, "twice"));
  CHECK(stderr_of([&] { run(y), run(y); }) == "twice: [2 5]\ntwice: [2 5]\n");
  CHECK(is(gradients(y, x)[0], {2, 2}));
  const Value count = while_loop(
      {full(g, {}, 0)}, [](const Values& now) { return now[0] < 2; },
      [](const Values& now) -> Values { return {print(now[0], "i") + 1}; })[0];
  CHECK(stderr_of([&] { run(count); }) == "i: 0\ni: 1\n");
}

TEST_CASE_METHOD(OnGraph, "a step can check its own values") {
  const Value x = fed(of({1, 0}));
  CHECK_THROWS_WITH(run(check_finite(log(x), "the loss")),
                    Contains("the loss") && Contains("inspect_test.cc"));
  CHECK(is(check_finite(x, "x"), {1, 0}));
  CHECK_NOTHROW(session.run({.feeds = feeds, .effects = {assert_that(x >= 0, "negative")}}));
  CHECK_THROWS_WITH(session.run({.feeds = feeds, .effects = {assert_that(x > 0, "not positive")}}),
                    Contains("not positive"));
}

TEST_CASE_METHOD(OnGraph, "prepare reports every missing feed") {
  const Value a = g.input("a", f32, {dynamic}), b = g.input("b", f32, {}),
              c = g.input("c", f32, {});
  const Value doubled = a * 2, y = doubled + b + c;
  CHECK_THROWS_WITH(session.prepare({.feeds = {b}, .fetches = {y}}),
                    Contains("inspect_test.cc") &&
                        Contains("\"a\": must be fed a tensor of f32[?]") &&
                        Contains("nor is \"c\""));
  CHECK_NOTHROW(session.prepare({.feeds = {doubled, b, c}, .fetches = {y}}));
}

TEST_CASE("an empty Step says so") {
  Step step;
  CHECK(!step);
  CHECK_THROWS_WITH(step(), Contains("FAILED_PRECONDITION") && Contains("the Step is empty"));
  CHECK_THROWS_WITH(step(Tensors()), Contains("the Step is empty"));
  CHECK_THROWS_WITH(step.into({}, {}), Contains("the Step is empty"));
}

}  // namespace
}  // namespace weft::api_test
