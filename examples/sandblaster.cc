// Sandblaster L-BFGS fits softmax regression to Fashion-MNIST, in one process or on a cluster.
// The workers hold the data, so all that this program sends them is the number of a portion.
//
//   weft launch --workers 4 --ps 2 -- sandblaster

#include <weft/cluster_config.h>
#include <weft/replicas.h>

#include "example.h"
#include "scored_model.h"

using namespace weft;

constexpr int portions = 20;
constexpr double ridge = 1e-3;

Value linear(const Value& pixels) { return Dense(10, {.initializer = init::zeros()})(pixels); }

void example(const Arguments& arguments) {
  const int iterations = arguments.count(0, 300), size = arguments.count(1, 60'000) / portions;
  const Fashion data("train");
  const auto replica = [&](Graph& g) {
    const Value number = g.input("portion", i64, {});
    const Value images =
        gather(g.constant(data.images.rows(0, portions * size).reshaped({portions, size, 28 * 28})),
               number);
    const Value logits = linear(cast(images, f32) / 255);
    const Value classes =
        gather(reshape(data.classes(g, portions * size), {portions, size}), number);
    const Variable kernel = trainable_variables(logits)[0];
    return Replica{
        {number},
        mean(sparse_softmax_cross_entropy(logits, classes)) + ridge / 2 * sum(square(kernel))};
  };
  SandblasterOptions options{.portions = portions};
  if (const std::optional<ClusterConfig> cluster = find_cluster())
    options.session.target = cluster->target;
  Sandblaster sandblaster(
      replica, [](std::int64_t number) { return Tensors{Tensor::scalar(number)}; }, options);

  ScoredModel model(linear);
  for (int i = 1; i <= iterations && sandblaster.iterate(); ++i) {
    if (i > 10 && i % 20 != 0) continue;
    model.take(sandblaster.weights());
    model.report(sandblaster.evaluations() * portions * size);
  }
  std::printf("objective %.7f after %ld passes\n", sandblaster.loss(), sandblaster.evaluations());
}

int main(int argc, char** argv) {
  return run_example(argc, argv, "[ITERATIONS [IMAGES]]", example);
}
