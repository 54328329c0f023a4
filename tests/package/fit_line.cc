#include <weft/weft.h>

#include <cmath>

using namespace weft;

int main() {
  Graph g;
  const Value x = g.constant(Tensor::of<float>({1, 2, 3}));
  const Variable slope = g.variable("slope", Tensor::scalar(0.0f));
  const Effect update = SGD({.learning_rate = 0.1}).minimize(mean(square(slope * x - 2 * x)));

  Session session(g);
  for (int i = 0; i < 20; ++i) session.run({.effects = {update}});
  session.save("line", {.outputs = {{"slope", slope}}});
  return std::abs(Model("line")({})["slope"].item<float>() - 2) < 1e-4 ? 0 : 1;
}
