#include "cli/program.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr int width = 2048, layers = 8;
constexpr double weights_mib = layers * width * width * sizeof(float) / double(1 << 20);

TEST_CASE_METHOD(Program,
                 "loading and running a model peaks under 2.5 times its weights plus 100 MB") {
  Graph graph;
  const Value x = graph.input("x", f32, {dynamic, width});
  Value y = x;
  for (int i = 0; i < layers; ++i) y = relu(Dense(width)(y));
  const Model model(Session(graph), {{default_signature, {{{"x", x}}, {{"y", y}}}}});
  model.save(folder / "saved");
  model.frozen().save(folder / "frozen.pb");

  for (const char* name : {"saved", "frozen.pb"}) {
    INFO(name);
    const std::string json =
        weft({"bench", folder / name, "--input", feed("x", Tensor(f32, {8, width})), "--output",
              "y", "--seconds", "0.01", "--json"});
    CHECK(figure(json, "peak_rss_mib") < 2.5 * weights_mib + 95);
  }
}

}  // namespace
}  // namespace weft::test
