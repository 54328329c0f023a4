#include <map>

#include "ops/builtin.h"
#include "ops/driver/compare.h"
#include "ops/state/live_graph.h"

namespace weft::testing {
namespace {

using Catch::Contains;

#define WEFT_BOTH(name) "ResourceApply" name, "ResourceSparseApply" name
const Scenario scenario{
    WEFT_BOTH("Adadelta"),  WEFT_BOTH("Adagrad"),         WEFT_BOTH("AdagradDA"),
    WEFT_BOTH("AdagradV2"), WEFT_BOTH("CenteredRMSProp"), WEFT_BOTH("Ftrl"),
    WEFT_BOTH("FtrlV2"),    WEFT_BOTH("KerasMomentum"),   WEFT_BOTH("Momentum"),
    WEFT_BOTH("RMSProp"),   WEFT_BOTH("ProximalAdagrad"), WEFT_BOTH("ProximalGradientDescent"),
    "ResourceApplyAdaMax",  "ResourceApplyAdam",          "ResourceApplyAdamWithAmsgrad",
    "ResourceApplyAddSign", "ResourceApplyPowerSign",     "ResourceApplyGradientDescent"};

// The values of an op's first, second, third and fourth variable.
const Numbers starts[] = {{1, -2, .01}, {.5, .6, .7}, {1.5, 1.2, .9}, {.2, .1, .3}};
const Numbers gradient = {.4, -.3, .1};
const std::map<std::string, double> scalars = {
    {"alpha", .3},         {"lr", .3},        {"l1", .2},         {"l2", .15},
    {"l2_shrinkage", .05}, {"lr_power", -.6}, {"momentum", .8},   {"rho", .7},
    {"epsilon", .01},      {"beta1", .85},    {"beta2", .95},     {"beta1_power", .6},
    {"beta2_power", .9},   {"beta", .75},     {"sign_decay", .9}, {"logbase", 1.1},
    {"global_step", 2}};

// What TensorFlow 2.19 leaves in each variable after one step from those inputs.
struct Update {
  std::string name;
  Attrs attrs;
  std::vector<Numbers> results;
};

const Attrs nesterov = {{"use_nesterov", true}};
const Attrs frozen_slots = {{"update_slots", false}};
const Attrs scaled = {{"multiply_linear_by_lr", true}};
const Numbers squares = {.66, .69, .71};
const Numbers mean_squares = {.398, .447, .493};
const Numbers first_moment = {.485, .465, .61};
const Numbers second_moment = {1.433, 1.1445, .8555};

const Update updates[] = {
    {"AdaMax", {}, {{.746515679, -2.30326087, -.518901734}, first_moment, {1.425, 1.14, .855}}},
    {"Adadelta",
     {},
     {{.769144812, -1.85355414, -.0303513397}, mean_squares, {1.22764706, .911487965, .635427435}}},
    {"Adagrad", {}, {{.852290211, -1.89165273, -.0256034497}, squares}},
    {"Adagrad", frozen_slots, {{.830294373, -1.8838105, -.0258568583}, starts[1]}},
    {"AdagradDA", {}, {{-.108821043, 0, -.114949223}, {.9, .3, .8}, {1.66, 1.29, .91}}},
    {"AdagradV2", {}, {{.854086285, -1.89294156, -.0251858703}, squares}},
    {"AdagradV2", frozen_slots, {{.832660905, -1.88529138, -.0254333488}, starts[1]}},
    {"Adam", {}, {{.904705677, -2.10213289, -.144742951}, first_moment, second_moment}},
    {"Adam", nesterov, {{.907210837, -2.07692913, -.125336663}, first_moment, second_moment}},
    {"AdamWithAmsgrad",
     {},
     {{.904705677, -2.10213289, -.144742951}, first_moment, second_moment, second_moment}},
    {"AddSign", {}, {{.856, -2.054, -.026}, {.475, .375, .55}}},
    {"CenteredRMSProp",
     {},
     {{.712592511, -1.97730871, -.279147319},
      {.47, .33, .52},
      {1.098, .867, .633},
      {.287407489, -.0226912941, .289147319}}},
    {"Ftrl",
     {},
     {{-.449094176, -.380461862, -.265338532}, squares, {1.50138348, 1.32921636, .999769985}}},
    {"Ftrl",
     scaled,
     {{-1.65690851, -1.32385345, -.962052497}, squares, {1.50041504, 1.23876491, .929930995}}},
    {"FtrlV2",
     {},
     {{-.483603157, -.313076748, -.2656703}, squares, {1.60138348, 1.12921636, 1.00076998}}},
    {"FtrlV2",
     scaled,
     {{-1.69141749, -1.25646834, -.962384265}, squares, {1.53041504, 1.17876491, .930230995}}},
    {"GradientDescent", {}, {{.88, -1.91, -.02}}},
    {"KerasMomentum", {}, {{1.28, -1.43, .54}, {.28, .57, .53}}},
    {"KerasMomentum", nesterov, {{1.104, -1.454, .404}, {.28, .57, .53}}},
    {"Momentum", {}, {{.76, -2.054, -.188}, {.8, .18, .66}}},
    {"Momentum", nesterov, {{.688, -1.9532, -.1784}, {.8, .18, .66}}},
    {"PowerSign", {}, {{.677051863, -1.9665581, -.0707370342}, {.475, .375, .55}}},
    {"ProximalAdagrad", {}, {{.737579902, -1.72592177, 0}, squares}},
    {"ProximalGradientDescent", {}, {{.784688995, -1.77033493, 0}}},
    {"RMSProp",
     {},
     {{-.387867287, -2.8268674, -.752299698}, mean_squares, {1.38786729, .826867401, .762299698}}},
};

Tensor rows_of(Numbers first, const Numbers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return values(first, {2, 3});
}

// Variables have two equal rows. A dense op updates both, and a sparse one the second.
void check_update(LiveGraph live, const std::string& op, const Update& update, DType dtype) {
  CAPTURE(op, name_of(dtype), update.attrs.size());
  const bool is_sparse = op.starts_with("ResourceSparse");
  Variables variables;
  Values inputs;
  for (const ArgSchema& arg : builtin_ops().get(op).schema.inputs) {
    if (arg.is_variable) {
      const Numbers& start = starts[variables.size()];
      variables.push_back(live.graph.variable(arg.name, rows_of(start, start).cast(dtype)));
      inputs.push_back(variables.back().handle());
      continue;
    }
    const Tensor input = scalars.contains(arg.name) ? real(scalars.at(arg.name))
                         : arg.name == "indices"    ? ints({1})
                         : is_sparse                ? values(gradient, {1, 3})
                                                    : rows_of(gradient, gradient);
    inputs.push_back(live.graph.constant(input.cast(arg.type_attr == "T" ? dtype : i64)));
  }
  live.run(live.graph.effect(op, inputs, update.attrs));
  REQUIRE(variables.size() == update.results.size());
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Tensor expected = rows_of(is_sparse ? starts[i] : update.results[i], update.results[i]);
    CHECK_NOTHROW(require_close(live.get(variables[i]), expected.cast(dtype), tolerance_of(dtype),
                                variables[i].name()));
  }
}

TEST_CASE("the optimiser ops update their variables as TensorFlow's do") {
  const SessionOptions options = each_configuration();
  for (const Update& update : updates) {
    for (const std::string& op :
         {"ResourceApply" + update.name, "ResourceSparseApply" + update.name}) {
      if (!builtin_ops().find(op)) continue;
      for (const DType dtype : {f64, f32, f16}) check_update(LiveGraph(options), op, update, dtype);
    }
  }
}

TEST_CASE("a sparse optimiser op takes a repeated index as one step after another") {
  LiveGraph live;
  const Variable var = live.graph.variable("var", values({10, 20}));
  const Variable accum = live.graph.variable("accum", values({0, 0}));
  const Tensor before = live.get(var);
  const auto step = [&](const Tensor& grad, const Tensor& indices) {
    live.run(live.graph.effect(
        "ResourceSparseApplyMomentum",
        live.constants({real(1), grad, indices, real(0.5)}, {var.handle(), accum.handle()})));
  };
  step(values({2, 4}), ints({1, 1}));
  CHECK(numbers_in(before) == Numbers{10, 20});
  CHECK_THROWS_WITH(step(values({1, 1}), ints({0, 2})), Contains("index 2 is not in [0, 2)"));
  CHECK_THROWS_WITH(step(values({1}), ints({0, 1})), Contains("grad must have shape [2], got [1]"));
  step(values({}), ints({}));
  CHECK(live.numbers(accum) == Numbers{0, 5});
  CHECK(live.numbers(var) == Numbers{10, 13});
}

TEST_CASE("a dense optimiser op refuses inputs that do not fit, and changes nothing") {
  LiveGraph live;
  const Variable var = live.graph.variable("var", values({1, 2}));
  const auto step = [&](const Tensor& slot, const Tensor& rate, const Tensor& grad) {
    const auto scope = live.graph.scope("step");
    const Value accum = live.graph.variable("accum", slot).handle();
    live.run(
        live.graph.effect("ResourceApplyProximalAdagrad",
                          live.constants({rate, real(0), real(0), grad}, {var.handle(), accum})));
  };
  const Tensor pair = values({1, 1});
  CHECK_THROWS_WITH(step(values({1}), real(1), pair), Contains("var and accum must have the same"));
  CHECK_THROWS_WITH(step(pair.cast(f32), real(1), pair), Contains("holds f32, not f64"));
  CHECK_THROWS_WITH(step(pair, pair, pair), Contains("lr must have rank 0"));
  CHECK_THROWS_WITH(step(pair, real(1), real(1)), Contains("grad must have shape [2], got []"));
  CHECK_THROWS_WITH(step(pair, real(-1), pair), Contains("lr must be positive"));
  CHECK(live.numbers(var) == Numbers{1, 2});
}

}  // namespace
}  // namespace weft::testing
