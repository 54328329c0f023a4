// The train_mlp and train_cnn workloads, built with weft's own API. peers.py drives it: after
// "ready", it times one round for each line that it reads, and prints the median in milliseconds.
//
//   native_step train_mlp|train_cnn THREADS SECONDS

#include <weft/weft.h>

#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "models.h"
#include "timing.h"

using namespace weft;

int main(int argc, char** argv) try {
  const std::string name = argc == 4 ? argv[1] : "";
  if (name != "train_mlp" && name != "train_cnn") {
    std::cerr << "usage: native_step train_mlp|train_cnn THREADS SECONDS\n";
    return 2;
  }
  const Tensor input(f32, name == "train_mlp" ? Shape{batch, 784} : Shape{batch, 28, 28, 1});
  std::mt19937 random;
  std::normal_distribution<float> normal;
  for (float& element : input.data<float>()) element = normal(random);

  Graph g;
  const Value x = g.input("x", f32, input.shape());
  const Value labels = range(0, size_of(x, 0)) % 10;
  const Value loss =
      mean(sparse_softmax_cross_entropy(name == "train_mlp" ? mlp(x) : cnn(x), labels));
  const Effect update = Adam({.learning_rate = 1e-5}).minimize(loss);
  const Step step = Session(g, {.threads = std::stoi(argv[2])}).prepare({{x}, {loss}, {update}});

  const double seconds = std::stod(argv[3]);
  median_ms(seconds, [&] { step({input}); });
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << median_ms(seconds, [&] { step({input}); }) << std::endl;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
