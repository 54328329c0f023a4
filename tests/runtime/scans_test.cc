// Loops over the rows of tensors, which are one program whatever their length.

#include <catch2/catch.hpp>

#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;

Tensor noise(const Shape& shape) { return uniform(shape, -1, 1).cast(f32); }

// As Keras writes a recurrent layer.
struct Recurrence {
  struct Options {
    int first = 0, spare_rows = 0;
    bool keeps_last = false;
  };

  Values build(Options options) {
    const Value count = size_of(x, 1), rows = list_of_rows(transpose(x, {1, 0, 2}));
    const Value any_shape = g.constant(Tensor::scalar(-1)), zero = g.constant(Tensor::scalar(0));
    const Attrs dtype{{"element_dtype", f32}};
    const Value size = (options.keeps_last ? zero + 1 : count) + options.spare_rows;
    const Value start = zeros_like(matmul(sum(x, {Dims{1}}), kernel));
    const Values end = while_loop(
        {zero + options.first, apply("TensorListReserve", {any_shape, size}, dtype)[0], start},
        [&](const Values& now) { return now[0] < count; },
        [&](const Values& now) -> Values {
          const Value own = bias_add(matmul(list_get(rows, now[0]), kernel), bias);
          const Value state = tanh(own + matmul(now[2], recurrent.read() * 0.25));
          return {now[0] + 1, list_set(now[1], options.keeps_last ? zero : now[0], state), state};
        });
    return {apply("TensorListStack", {end[1], shape_of(start)}, dtype)[0], end[2], end[0]};
  }

  void compare(const StepSpec& spec, std::initializer_list<std::array<std::int64_t, 2>> sizes) {
    const Step step = Session(g).prepare(spec),
               plain = Session(g, {.optimize = false}).prepare(spec);
    for (const auto& [batch, length] : sizes) {
      CAPTURE(batch, length);
      const Tensor feed = noise({batch, length, 5});
      const Tensors results = step({feed}), expected = plain({feed});
      for (std::size_t i = 0; i < results.size(); ++i)
        CHECK_NOTHROW(require_close(results[i], expected[i], 1e-4, "a fetch"));
    }
  }

  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 5});
  const Variable kernel = g.variable("kernel", noise({5, 9})),
                 bias = g.variable("bias", noise({9})),
                 recurrent = g.variable("recurrent", noise({9, 9}));
};

TEST_CASE_METHOD(Recurrence, "a scan gives what its loop does, at any length") {
  const Options options = GENERATE(Options{}, Options{.keeps_last = true}, Options{.first = 1},
                                   Options{.spare_rows = 2});
  compare({{x}, build(options)}, {{1, 1}, {1, 700}, {3, 100}, {300, 3}, {2, 0}, {0, 4}});
}

TEST_CASE_METHOD(Recurrence, "a long scan takes its input's products many rows at a time") {
  const Profile profile;
  Session(g, {.device = "cpu"})
      .prepare({{x}, build({})})({noise({2, 1000, 5})}, {.profile = profile});
  CHECK_THAT(profile.table(), Contains("matmul+bias [256,9]") && !Contains("on the host"));
}

TEST_CASE_METHOD(Recurrence, "a scan uses the weights of a step that also updates them") {
  const Values results = build({});
  const auto order = g.after({results[0], results[1]});
  compare({{x}, results, {recurrent.assign(recurrent.read() * 0.5), kernel.assign_add(kernel)}},
          {{2, 6}, {2, 6}, {4, 90}});
}

TEST_CASE_METHOD(Recurrence, "the recurrent layers are scans, forwards and backwards") {
  const auto reversed = [&](const Value& steps) {
    return apply("ReverseV2", {steps, g.constant(Tensor::of<int>({1}))})[0];
  };
  const Value lengths = range(0, size_of(x, 0)) * 3 + 1;
  const Value both = concat({LSTM(6)(x).sequence, reversed(LSTM(6)(reversed(x)).sequence)}, 2);
  const RecurrentOutputs top = GRU(4)(both, {.lengths = lengths});
  const StepSpec spec{{x}, {top.sequence, top.state[0]}};
  compare(spec, {{1, 9}, {3, 5}, {2, 600}});
  const Profile profile;
  Session(g, {.device = "cpu"}).prepare(spec)({noise({1, 600, 5})}, {.profile = profile});
  CHECK_THAT(profile.table(), !Contains("on the host"));
}

TEST_CASE_METHOD(Recurrence, "a scan's gradient is a scan, at any length") {
  const Options options = GENERATE(Options{}, Options{.keeps_last = true});
  const Values results = build(options);
  const bool uses_rows = GENERATE(true, false);
  const Value loss = uses_rows ? mean(square(results[0])) + mean(results[1]) : mean(results[1]);
  const StepSpec spec{{x}, gradients(loss, {x, kernel, bias, recurrent})};
  compare(spec, {{1, 1}, {1, 700}, {3, 100}, {300, 3}, {2, 0}});
  const Profile profile;
  Session(g, {.device = "cpu"}).prepare(spec)({noise({2, 1000, 5})}, {.profile = profile});
  CHECK_THAT(profile.table(), Contains("[256,5]") && !Contains("on the host"));
}

TEST_CASE_METHOD(Recurrence, "the recurrent layers train as scans") {
  const Value lengths = range(0, size_of(x, 0)) * 3 + 1;
  const RecurrentOutputs top = GRU(4)(LSTM(6)(x).sequence, {.lengths = lengths});
  const Value loss = mean(square(top.sequence - 1)) + mean(top.state[0]);
  const StepSpec spec{{x}, {loss, top.state[0]}, {SGD({.learning_rate = 0.1}).minimize(loss)}};
  compare(spec, {{1, 9}, {3, 5}, {2, 600}, {3, 5}});
  const Profile profile;
  Session(g, {.device = "cpu"}).prepare(spec)({noise({1, 600, 5})}, {.profile = profile});
  CHECK_THAT(profile.table(), !Contains("on the host"));
}

TEST_CASE_METHOD(Recurrence, "a scan may count down, or up to the size of a list") {
  const Value rows = list_of_rows(transpose(x, {1, 0, 2})), start = sum(x, {Dims{1}});
  const int step = GENERATE(1, -1);
  const Values end = while_loop(
      {step > 0 ? g.constant(Tensor::scalar(0)) : size_of(x, 1) - 1, start},
      [&](const Values& now) { return step > 0 ? now[0] < list_size(rows) : now[0] > -1; },
      [&](const Values& now) -> Values {
        return {now[0] + step, tanh(now[1] + list_get(rows, now[0]))};
      });
  compare({{x}, end}, {{2, 1}, {2, 700}});
  const Profile profile;
  Session(g, {.device = "cpu"}).prepare({{x}, end})({noise({2, 700, 5})}, {.profile = profile});
  CHECK_THAT(profile.table(), !Contains("on the host"));
}

TEST_CASE_METHOD(Recurrence, "a scan that reads past its rows names the node") {
  const Value rows = list_of_rows(x);
  const Values end = while_loop(
      {g.constant(Tensor::scalar(0)), sum(x, {Dims{0}})},
      [&](const Values& now) { return now[0] < 3; },
      [&](const Values& now) -> Values {
        return {now[0] + 1, now[1] + list_get(rows, now[0])};
      });
  compare({{x}, {end[1]}}, {{3, 2}, {5, 2}});
  CHECK_THROWS_WITH(Session(g).run({{{x, noise({2, 2, 5})}}, {end[1]}}),
                    Contains("TensorListGetItem") && Contains("out of range"));
}

}  // namespace
}  // namespace weft::testing
