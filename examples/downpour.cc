// Downpour SGD on Fashion-MNIST. Each copy of this program is a replica with its own shard of the
// data, and can be killed and restarted. Without a cluster, it is plain Adagrad, for comparison.
//
//   weft launch --workers 4 --ps 2 --replicas -- downpour

#include <weft/batches.h>
#include <weft/cluster_config.h>
#include <weft/replicas.h>

#include "example.h"
#include "scored_model.h"

using namespace weft;

constexpr int batch = 100;

void example(const Arguments& arguments) {
  const std::int64_t steps = arguments.count(0, 6000);
  std::optional<ClusterConfig> cluster = find_cluster();
  const int rank = cluster ? cluster->task : 0,
            ranks = cluster ? int(cluster->target.cluster["worker"].size()) : 1;
  Batches batches(Fashion("train").source(),
                  {.size = batch, .shuffle = 10'000, .epochs = 0, .shard = rank, .shards = ranks});
  ScoredModel model(two_layers);
  const Replica replica{model.inputs.feeds, model.inputs.loss(model.logits)};
  Adagrad adagrad({.learning_rate = schedule::cosine(0.012, 0.001, steps), .initial_sum = 0.01});

  if (!cluster) {
    const Step train = model.session.prepare(
        {.feeds = replica.feeds, .effects = {adagrad.minimize(replica.loss)}});
    for (std::int64_t step = 1; step <= steps; ++step) {
      train(*batches.next());
      if (step % 300 == 0 || step == steps) model.report(step * batch);
    }
    return;
  }

  cluster->target.state = "downpour";
  // The first replica has the first steps to itself, where stale gradients would do most harm.
  Downpour downpour(model.session, replica, adagrad,
                    {.target = cluster->target, .start_after = rank > 0 ? 100 : 0});
  for (std::int64_t next_report = 300; downpour.total_steps() < steps;) {
    downpour.step(*batches.next());
    if (rank > 0 || downpour.total_steps() < next_report) continue;
    model.report(downpour.total_steps() * batch);
    next_report = downpour.total_steps() / 300 * 300 + 300;
  }
  downpour.synchronize();
  model.report(downpour.total_steps() * batch);
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS]", example); }
