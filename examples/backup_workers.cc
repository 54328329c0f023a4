// Synchronous training on Fashion-MNIST that never waits for its slowest worker.
//
//   weft launch --workers 5 --ps 2 -- backup_workers

#include <weft/batches.h>
#include <weft/cluster_config.h>
#include <weft/replicas.h>

#include "example.h"
#include "scored_model.h"

using namespace weft;

constexpr int batch = 100;

void example(const Arguments& arguments) {
  const int steps = arguments.count(0, 1500);
  BackupOptions options{.backups = 1};
  if (const std::optional<ClusterConfig> cluster = find_cluster())
    options.session.target = cluster->target;
  const std::int64_t counted =
      options.session.target
          ? std::ssize(options.session.target->cluster["worker"]) - options.backups
          : 1;

  Batches batches(Fashion("train").source(), {.size = batch, .shuffle = 10'000, .epochs = 0});
  const auto replica = [](Graph& g) {
    const FashionInputs inputs(g);
    return Replica{inputs.feeds, inputs.loss(two_layers(inputs.pixels))};
  };
  Adam adam({.learning_rate = schedule::cosine(0.005, 0, steps)});
  BackupWorkers workers(
      replica, [&](std::int64_t) { return *batches.next(); }, adam, options);

  ScoredModel model(two_layers);
  for (int step = 1; step <= steps; ++step) {
    workers.step();
    if (step % 75 != 0 && step < steps) continue;
    model.take(workers.weights());
    model.report(step * counted * batch);
  }
  std::printf("dropped %ld late gradients\n", workers.dropped());
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS]", example); }
