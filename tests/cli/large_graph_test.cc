#include "cli/program.h"

namespace weft::test {
namespace {

// y = x * `length`, by additions that the file lists last first.
std::string chain_text(int length) {
  const std::string pair =
      attr_text("dtype", "type: DT_FLOAT") + attr_text("shape", "shape { dim { size: 2 } }");
  std::string text =
      node_text("x", "Placeholder", {}, pair) + node_text("y", "Identity", {cat('n', length)});
  for (int i = length; i > 1; --i) text += node_text(cat('n', i), "AddV2", {cat('n', i - 1), "x"});
  return text + node_text("n1", "Identity", {"x"});
}

TEST_CASE_METHOD(Program, "a graph 100,000 nodes deep runs and is differentiated") {
  const std::string graph = folder.write("deep.pbtxt", chain_text(100'000));
  const std::string x = feed("x", {1, 2});
  weft({"run", graph, "--input", x, "--output", "y", "--out-dir", folder.path()});
  CHECK(floats_in("0.npy") == Floats{100'000, 200'000});
  weft({"grad", graph, "--input", x, "--of", "y", "--wrt", "x", "--out-dir", folder.path()});
  CHECK(floats_in("0.npy") == Floats{100'000, 100'000});
}

TEST_CASE_METHOD(Program, "time and memory grow no faster than the graph") {
  const auto bench = [&](int length) {
    return weft({"bench", folder.write("deep.pbtxt", chain_text(length)), "--input",
                 feed("x", {1, 2}), "--output", "y", "--seconds", "0", "--json"});
  };
  const std::string small = bench(10'000);
  const std::string large = bench(100'000);
  CHECK(figure(large, "peak_rss_mib") < 12 * figure(small, "peak_rss_mib"));
  // Loose enough for a busy machine. A quadratic pass would take 100 times as long.
  CHECK(figure(large, "first_ms") < 40 * figure(small, "first_ms"));
}

}  // namespace
}  // namespace weft::test
