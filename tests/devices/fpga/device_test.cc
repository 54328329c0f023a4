#include "../../../examples/fashion_data.h"
#include "cli/program.h"
#include "support/elements.h"
#include "support/placement.h"

namespace weft::test {
namespace {

TEST_CASE_METHOD(Program, "the primitives that it takes are within its tolerance") {
  CHECK_THAT(weft({"check-device", "fpga"}),
             Catch::Matches("[\\s\\S]*a whole layer f32 +12 +0 +0[\\s\\S]*"));
}

TEST_CASE(
    "the demo's CNN, saved and loaded, convolves and pools on the RTL and keeps its accuracy") {
  const Fashion training("train"), test("t10k");
  const ScratchFolder folder;
  {
    Graph g;
    const FashionInputs inputs(g);
    Value x = reshape(inputs.pixels, {-1, 28, 28, 1});
    for (const int filters : {32, 64})
      x = max_pool(relu(Conv2D(filters, {3, 3}, {.padding = Padding::same})(x)));
    const Value logits = Dense(10)(relu(Dense(128)(reshape(x, {-1, 7 * 7 * 64}))));
    Session session(g, {.device = "cpu"});
    const Step train =
        session.prepare({inputs.feeds, {}, {Adam({2e-3}).minimize(inputs.loss(logits))}});
    for (int i = 0; i < 200; ++i) train(training.batch(64 * i, 64));
    session.save(folder / "model", {{{"images", inputs.feeds[0]}, {"labels", inputs.feeds[1]}},
                                    {{"accuracy", inputs.accuracy(logits)}}});
  }
  const auto prepared = [&](const char* device) {
    const Model model(folder / "model", {.session = {.device = device}});
    const Signature& names = model.signature();
    return model.session().prepare(
        {{names.input("images"), names.input("labels")}, {names.output("accuracy")}});
  };
  const Step simulated = prepared("fpga");
  const Profile profile;
  const float exact = prepared("cpu")(test.batch(0, 200))[0].item<float>();
  CHECK(exact > 0.8);
  CHECK(simulated(test.batch(0, 200), {.profile = profile})[0].item<float>() ==
        Approx(exact).margin(0.01));
  for (const char* op : {"Conv2D", "MaxPool"})
    CHECK(places_of(simulated, op) == Places{"FPGA:0", "FPGA:0"});
  CHECK(places_of(simulated, "MatMul") == Places{"CPU:0", "CPU:0"});
  CHECK_THAT(profile.table(),
             Contains("FPGA: conv map pool") && !Contains("FPGA: pool") && !Contains("FPGA: map"));
}

TEST_CASE("it is used only when asked for, and refuses what fixed point cannot hold") {
  Graph g;
  const Value x = g.input("x", f32, {1, 3, 2, 1}), free = avg_pool(x);
  const auto on = g.device("/device:FPGA:0");
  const Value asking = max_pool(x);
  const Step step = Session(g).prepare({{x}, {free, asking}});
  CHECK(places_of(step, "AvgPool") == Places{"CPU:0"});
  CHECK(places_of(step, "MaxPool") == Places{"FPGA:0"});
  const float scale = GENERATE(0.0f, 1e-30f, 1.0f, 1e30f);
  CHECK(step({Tensor::of<float>({scale, -4 * scale, 3 * scale, 0, 0, 0}, {1, 3, 2, 1})})[1]
            .item<float>() == Approx(3 * scale).epsilon(1e-3));
  CHECK_THROWS_WITH(step({Tensor::of<float>({1, NAN, 3, 0, 0, 0}, {1, 3, 2, 1})}),
                    Contains("MaxPool") && Contains("NaN"));
}

}  // namespace
}  // namespace weft::test
