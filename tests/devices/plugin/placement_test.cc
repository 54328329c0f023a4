// The sizes are so far from where the CPU and the emulated device draw that timing cannot matter.

#include "support/placement.h"

#include "cli/program.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

const SessionOptions with_device{.threads = 1, .plugins = {built("libslow_link.so")}};
const Places cpu{"CPU:0"}, device{"SLOWLINK:0"};

Tensor square_of(int side) { return Tensor(f32, {side, side}); }

TEST_CASE("one step keeps small problems on the CPU, and moves large ones") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic});
  const Step step = Session(g, with_device).prepare({{x}, {sum(relu(matmul(x, x)))}});
  CHECK(places_of(step, "MatMul", {square_of(16)}) == cpu);
  CHECK(places_of(step, "MatMul", {square_of(3000)}) == device);
  // Only the sum then crosses back.
  CHECK(places_of(step, "Sum", {square_of(3000)}) == device);
  CHECK(step({Tensor::of<float>({3}, {1, 1})})[0].item<float>() == 9);
}

TEST_CASE("work that does not repay its transfers stays, however large, beside work that does") {
  Graph g;
  const Value a = g.input("a", f32, {3000, 3000}), b = g.input("b", f32, {3000, 3000});
  const Step step = Session(g, with_device).prepare({{a, b}, {matmul(a, a), abs(b)}});
  CHECK(places_of(step, "MatMul") == device);
  CHECK(places_of(step, "Abs") == cpu);
}

TEST_CASE("what the user placed stays where it is") {
  Graph g;
  const Value x = g.input("x", f32, {3000, 3000}), small = g.input("small", f32, {});
  const auto on = [&](const char* name, auto build) {
    const auto guard = g.device(name);
    return build();
  };
  const Step step = Session(g, with_device)
                        .prepare({{x, small},
                                  {on("/cpu:0", [&] { return matmul(x, x); }),
                                   on("/device:SLOWLINK:0", [&] { return exp(small); })}});
  CHECK(places_of(step, "MatMul") == cpu);
  CHECK(places_of(step, "Exp") == device);
}

TEST_CASE("a device gets only the weights that it has room for") {
  Graph g;
  const Value x = g.input("x", f32, {2000, 4096});
  // Each takes 64 MiB of its 256.
  Value y = x;
  for (int i = 0; i < 4; ++i) y = Dense(4096, {.use_bias = false, .initializer = init::zeros()})(y);
  CHECK(places_of(Session(g, with_device).prepare({{x}, {y}}), "MatMul") ==
        Places{"CPU:0", "SLOWLINK:0", "SLOWLINK:0", "SLOWLINK:0"});
}

TEST_CASE_METHOD(Program, "show --placement gives each choice and its reason") {
  const std::string graph =
      folder.write("square.pbtxt", placeholder_text("x") + node_text("y", "MatMul", {"x", "x"}));
  const auto shown = [&](int side) {
    return weft({"show", graph, "--placement", "--plugin", built("libslow_link.so"), "--input",
                 feed("x", square_of(side))});
  };
  CHECK_THAT(shown(3000),
             Contains("GFLOP/s") && Contains("MatMul  /device:SLOWLINK:0  its region takes"));
  CHECK_THAT(shown(4), Contains("MatMul  /device:CPU:0  it is faster here than on SLOWLINK:0"));
}

}  // namespace
}  // namespace weft::test
