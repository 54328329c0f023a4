// The gradients of each example's loss, for the networks of train_mlp and train_cnn. After "ready",
// it times one round for each line that it reads, and prints the median in milliseconds.
//
//   per_example mlp|cnn THREADS SECONDS

#include <weft/weft.h>

#include <iostream>
#include <random>
#include <string>

#include "models.h"
#include "timing.h"

using namespace weft;

int main(int argc, char** argv) try {
  const std::string name = argc == 4 ? argv[1] : "";
  if (name != "mlp" && name != "cnn") {
    std::cerr << "usage: per_example mlp|cnn THREADS SECONDS\n";
    return 2;
  }
  const Tensor input(f32, name == "mlp" ? Shape{batch, 784} : Shape{batch, 28, 28, 1});
  std::mt19937 random;
  std::normal_distribution<float> normal;
  for (float& element : input.data<float>()) element = normal(random);

  Graph g;
  const Value x = g.input("x", f32, input.shape());
  const Values each = vmap(
      [&](const Values& example) {
        const Value image = expand_dims(example[0], 0), label = expand_dims(example[1], 0);
        const Value loss =
            sparse_softmax_cross_entropy(name == "mlp" ? mlp(image) : cnn(image), label);
        return gradients(loss, trainable_variables(loss));
      },
      {x, range(0, size_of(x, 0)) % 10});
  const Step step = Session(g, {.threads = std::stoi(argv[2])}).prepare({{x}, each});

  const double seconds = std::stod(argv[3]);
  median_ms(seconds, [&] { step({input}); });
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << median_ms(seconds, [&] { step({input}); }) << std::endl;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
