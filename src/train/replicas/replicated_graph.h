#pragma once

#include "train/replicas/crew.h"
#include "train/replicas/shards.h"

namespace weft::train {

// One graph with a copy of a model on each worker, and its weights and the sum of its gradients on
// the servers.
class ReplicatedGraph {
 public:
  ReplicatedGraph(const ReplicaBuilder& model, SessionOptions options);

  int workers() const { return static_cast<int>(copies_.size()); }
  const Shards& shards() const { return *shards_; }
  // One for each piece.
  const Variables& sums() const { return sums_; }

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
    Effects fetch, compute, push;
  };

  void connect(Copy& copy);
  Crew::Member prepare(const Copy& copy);
  // A worker that has come back takes its moving averages from another.
  Crew::Member recall(int index);

  Graph graph_;
  SessionOptions options_;
  std::vector<Copy> copies_;
  std::optional<Shards> shards_;
  Variables sums_;
  std::optional<Session> session_;
  std::optional<Crew> crew_;
};

}  // namespace weft::train
