#include <cstdlib>

#include "model/fixtures.h"

namespace weft::test {
namespace {

#ifdef WEFT_FINE_TUNE
TEST_CASE("the fine_tune example teaches a SavedModel new labels") {
  const ScratchFolder folder;
  Graph graph;
  const Value x = graph.input("x", f32, {dynamic, 2});
  const Value features = Dense(4)(relu(Dense(16)(x)));
  Session(graph).save(folder / "before", {.inputs = {{"in", x}}, .outputs = {{"out", features}}});

  const Tensor points = Tensor::of<double>({3, 0, 0, 3, -3, -3}, {3, 2});
  write_npy(points, folder / "x.npy");
  write_npy(Tensor::of<std::int64_t>({2, 0, 1}), folder / "y.npy");
  const int classes = GENERATE(4, 3);
  REQUIRE(std::system(cat("cd '", folder.path().native(), "' && '", WEFT_FINE_TUNE,
                          "' before x.npy y.npy after 400 ", classes == 4 ? "" : "3", " > log")
                          .c_str()) == 0);

  const Model tuned(folder / "after");
  const Tensor logits = tuned({{"in", points.cast(f32)}}).at("out");
  REQUIRE(logits.shape() == Shape{3, classes});
  for (int row = 0; row < 3; ++row) {
    const Floats scores = floats(logits.rows(row, 1));
    CHECK(std::ranges::max_element(scores) - scores.begin() == (row + 2) % 3);
  }
  CHECK(!identical(get_variable(tuned.session(), "dense/kernel"),
                   read_weights(folder / "before").at("dense/kernel")));
}
#endif

}  // namespace
}  // namespace weft::test
