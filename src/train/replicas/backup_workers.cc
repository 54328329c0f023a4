#include "train/replicas/replicated_graph.h"
#include "train/settings.h"

namespace weft {

struct BackupWorkers::State {
  train::ReplicatedGraph replicas;
  Variables optimizer_state;
  std::optional<Step> update;
};

BackupWorkers::BackupWorkers(const ReplicaBuilder& model, Feeder batches, Optimizer& optimizer,
                             BackupOptions options)
    : state_(new State{{model, options.session, &optimizer}}) {
  train::ReplicatedGraph& replicas = state_->replicas;
  const int backups = options.session.target ? options.backups : 0,
            count = replicas.workers() - backups;
  train::expect(backups >= 0 && count > 0,
                std::to_string(replicas.workers()) + " workers cannot have " +
                    std::to_string(backups) + " backups among them",
                {});
  const Values means = replicas.mean_gradients(count);
  const Graph graph = means[0].graph();
  const std::ptrdiff_t before = std::ssize(graph.variables());
  const Effect update = replicas.shards().update(optimizer, means);
  const Variables all = graph.variables();
  state_->optimizer_state.assign(all.begin() + before, all.end());
  state_->update = replicas.start(std::move(batches), train::Crew::Work::batches, count)
                       .prepare({.effects = {update}});
}

BackupWorkers::~BackupWorkers() = default;

double BackupWorkers::step() {
  const double loss = state_->replicas.crew().run_round();
  (*state_->update)();
  return loss;
}

std::int64_t BackupWorkers::dropped() const { return state_->replicas.crew().dropped(); }

NamedTensors BackupWorkers::weights() { return state_->replicas.weights(state_->optimizer_state); }

void BackupWorkers::set_weights(const NamedTensors& weights) {
  state_->replicas.set_weights(weights, state_->optimizer_state);
}

}  // namespace weft
