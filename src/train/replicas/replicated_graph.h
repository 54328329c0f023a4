#pragma once

#include "train/replicas/crew.h"
#include "train/replicas/shards.h"

namespace weft::train {

// One graph with a copy of a model on each worker, and its weights and the sum of its gradients on
// the servers.
class ReplicatedGraph {
 public:
  // `optimizer` may be null.
  ReplicatedGraph(const ReplicaBuilder& model, SessionOptions options, const Optimizer* optimizer);

  int workers() const { return static_cast<int>(copies_.size()); }
  const Shards& shards() const { return *shards_; }
  // For each piece, the sum of a round's gradients over `count`.
  Values mean_gradients(std::int64_t count) const;

  // Call it once the graph has all its variables.
  Session& start(Feeder feeder, Crew::Work work, std::int64_t count);
  Crew& crew() { return *crew_; }

  // The copies' other variables, such as moving averages, are read from one and written to all.
  NamedTensors weights(const Variables& state);
  void set_weights(const NamedTensors& weights, const Variables& state);

 private:
  struct Copy {
    std::string scope, task;
    Replica replica;
    Variables trained, others;
    Values gradients;
    Effects fetch, compute, push;
  };

  void connect(Copy& copy);
  // Has the copy keep the gradient of one of its variables, and gives what it kept.
  Value keep_gradient(Copy& copy, std::size_t index, bool as_rows);
  Crew::Member prepare(const Copy& copy);
  // A worker that has come back takes its moving averages from another.
  Crew::Member recall(int index);

  Graph graph_;
  SessionOptions options_;
  std::vector<Copy> copies_;
  std::optional<Shards> shards_;
  std::vector<GradientSum> sums_;
  std::optional<Session> session_;
  std::optional<Crew> crew_;
};

}  // namespace weft::train
