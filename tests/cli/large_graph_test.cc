#include "cli/program.h"

namespace weft::test {
namespace {

// y = x * `length`, by additions that the file lists last first.
std::string chain_text(int length) {
  std::string text = placeholder_text("x") + node_text("y", "Identity", {cat('n', length)});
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

TEST_CASE_METHOD(Program, "memory grows no faster than the graph") {
  const auto peak = [&](int length) {
    return figure(weft({"bench", folder.write("deep.pbtxt", chain_text(length)), "--input",
                        feed("x", {1, 2}), "--output", "y", "--seconds", "0", "--json"}),
                  "peak_rss_mib");
  };
  CHECK(peak(100'000) < 12 * peak(10'000));
}

}  // namespace
}  // namespace weft::test
