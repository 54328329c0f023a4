#include <thread>

#include "cli/program.h"
#include "support/elements.h"
#include "support/placement.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

const SessionOptions on_sample{.device = "sample", .plugins = {built("libsample_device.so")}};

SessionOptions with_fault(const char* fault, const char* device = "sample") {
  setenv("FAULT", fault, 1);
  return {.device = device, .plugins = {built("libfaulty_device.so")}};
}

TEST_CASE("a model trains on a plug-in as on the CPU, which does what the plug-in cannot") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 6});
  const Value loss = mean(square(Dense(3)(sin(relu(Dense(5)(x))))));
  const StepSpec spec{
      {x},
      {loss},
      {GENERATE(true, false) ? Adam({0.1}).minimize(loss) : SGD({0.1}).minimize(loss)}};
  SessionOptions options = on_sample;
  options.optimize = GENERATE(true, false);
  const Step plugged = Session(g, options).prepare(spec),
             plain = Session(g, {.device = "cpu"}).prepare(spec);
  for (const int rows : {4, 4, 1, 50, 4}) {
    const Tensor input(f32, {rows, 6});
    for (int i = 0; float& element : input.data<float>()) element = float(i++ % 7) - 3;
    CHECK(plugged({input})[0].item<float>() ==
          Approx(plain({input})[0].item<float>()).epsilon(1e-4));
  }
  CHECK(places_of(plugged, "MatMul").count("CPU:0") == 0);
  CHECK(places_of(plugged, "Sin") == Places{"CPU:0"});
}

TEST_CASE("a guard sends a plug-in what it can run, in loops too, and many threads may call") {
  Graph g;
  const Value x = g.input("x", f32, {2});
  const auto on = g.device("/device:SAMPLE:0");
  const Value doubled = while_loop(
      {x}, [](const Values& v) { return sum(v[0]) < 20; },
      [](const Values& v) { return Values{v[0] * 2}; })[0];
  const Step step = Session(g, with_fault("inexact", "")).prepare({{x}, {floor(exp(x)) + doubled}});
  CHECK(places_of(step, "Exp") == Places{"SAMPLE:0"});
  CHECK(places_of(step, "Floor") == Places{"CPU:0"});
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i)
    threads.emplace_back([&] {
      right += numbers_in(step({Tensor::of<float>({1, 2})})[0]) == Numbers{10, 23};
    });
  threads.clear();
  CHECK(right == 4);
}

TEST_CASE("a plug-in's faults are clear errors") {
  Graph g;
  const Value x = g.input("x", f32, {}), y = exp(x);
  const auto run = [&](const SessionOptions& options) {
    return Session(g, options).run({{{x, Tensor::scalar(0.0f)}}, {y}})[0].item<float>();
  };
  CHECK(run(with_fault("newer")) == 1);
  CHECK_THROWS_WITH(run(with_fault("version")),
                    Contains("libfaulty_device.so") && Contains("version 99"));
  CHECK_THROWS_WITH(run(with_fault("size")), Contains("a size of 16"));
  CHECK_THROWS_WITH(run(with_fault("function")), Contains("has no download"));
  CHECK_THROWS_WITH(run(with_fault("open")),
                    Contains("UNAVAILABLE") && Contains("the card is missing"));
  CHECK_THROWS_WITH(run(with_fault("run")), Contains(y.name()) && Contains("too hot"));
  CHECK_THROWS_WITH(run({.plugins = {built("libno_device.so")}}),
                    Contains("does not export weft_plugin"));
  CHECK_THROWS_WITH(run({.plugins = {built("absent.so")}}),
                    Contains("NOT_FOUND") && Contains("absent.so"));
  CHECK_THROWS_WITH(
      Session(g, on_sample).run({{{x, Tensor::scalar(0.0f)}}, {exp(broadcast_to(x, {1 << 29}))}}),
      Contains("RESOURCE_EXHAUSTED"));
}

TEST_CASE_METHOD(Program, "check-device passes a sound plug-in, and finds a wrong kernel") {
  CHECK_THAT(weft({"check-device", built("libsample_device.so")}),
             Catch::Matches("[\\s\\S]*matmul f32 +6 +0 +0[\\s\\S]*"));
  with_fault("sums");
  CHECK_THAT(failure({"check-device", built("libfaulty_device.so")}), Contains("6 cases failed"));
}

}  // namespace
}  // namespace weft::test
