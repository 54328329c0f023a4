#include "train/replicas/replicated_graph.h"

#include <algorithm>

#include "train/settings.h"
#include "weft/cluster.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/ops/math.h"
#include "weft/parameter_servers.h"

namespace weft::train {

ReplicatedGraph::ReplicatedGraph(const ReplicaBuilder& model, SessionOptions options)
    : options_(std::move(options)) {
  std::optional<Target>& target = options_.target;
  // No worker must be able to hold up an update.
  if (target) target->default_task = task_name("ps", 0);
  std::vector<Shards::Original> originals;
  for (int i = 0; i < (target ? task_count(*target, "worker") : 1); ++i) {
    Copy& copy = copies_.emplace_back(
        Copy{"replica_" + std::to_string(i), target ? task_name("worker", i) : ""});
    const auto on = graph_.device(copy.task);
    const auto scope = graph_.scope(copy.scope);
    copy.scope += '/';
    copy.replica = model(graph_);
    expect(copy.replica.loss.shape().compatible_with({}), "a replica's loss must be a scalar", {});
    copy.trained = trainable_variables(copy.replica.loss);
    for (const Variable& variable : graph_.variables()) {
      if (!variable.trainable() && variable.name().starts_with(copy.scope))
        copy.others.push_back(variable);
    }
    for (std::size_t k = 0; i == 0 && k < copy.trained.size(); ++k) {
      const Variable& variable = copy.trained[k];
      originals.push_back({variable.name().substr(copy.scope.size()), variable, variable.shape()});
    }
    const auto is_own = [&](const Variable& variable, const Shards::Original& original) {
      return variable.name() == copy.scope + original.name;
    };
    expect(std::ranges::equal(copy.trained, originals, is_own),
           "the model's builder must make new layers on each call, with the same names", {});
  }
  shards_.emplace(originals, target ? task_count(*target, "ps") : 0);
  sums_ = shards_->make_state("gradient_sum");
  for (Copy& copy : copies_) connect(copy);
}

void ReplicatedGraph::connect(Copy& copy) {
  const auto on = graph_.device(copy.task);
  const auto scope = graph_.scope(copy.scope + "exchange");
  for (const Value& whole : shards_->read())
    copy.fetch.push_back(copy.trained[copy.fetch.size()].assign(whole));
  Values kept;
  for (const Value& gradient : gradients(copy.replica.loss, copy.trained)) {
    const Variable& variable = copy.trained[kept.size()];
    const Variable latest =
        graph_.variable("gradient_" + std::to_string(kept.size()), variable.shape(), init::zeros(),
                        {variable.dtype(), false});
    copy.compute.push_back(latest.assign(gradient));
    kept.push_back(latest);
  }
  for (const Value& part : shards_->cut(kept))
    copy.push.push_back(sums_[copy.push.size()].assign_add(part));
  copy.replica.loss = cast(copy.replica.loss, f64);
}

Session& ReplicatedGraph::start(Feeder feeder, Crew::Work work, std::int64_t count) {
  Effects clear;
  for (const Variable& sum : sums_) {
    const auto on = beside(sum);
    clear.push_back(sum.assign(0));
  }
  if (options_.target) place_on_parameter_servers(graph_, task_count(*options_.target, "ps"));
  Session& session = session_.emplace(graph_, options_);
  std::vector<Crew::Member> members;
  for (const Copy& copy : copies_) members.push_back(prepare(copy));
  crew_.emplace(
      members, [this](int index) { return recall(index); }, session.prepare({.effects = clear}),
      std::move(feeder), work, count);
  return session;
}

Crew::Member ReplicatedGraph::prepare(const Copy& copy) {
  return {session_->prepare({.effects = copy.fetch}),
          session_->prepare({copy.replica.feeds, {copy.replica.loss}, copy.compute}),
          session_->prepare({.effects = copy.push})};
}

Crew::Member ReplicatedGraph::recall(int index) {
  const Copy& copy = copies_[index];
  if (!options_.target) return prepare(copy);
  // This gives up sooner than the session would.
  task_status(options_.target->cluster.at("worker")[index], options_.target->credentials,
              std::chrono::seconds(1));
  session_->reconnect(copy.task);
  if (const std::vector<int> living = crew_->living(); !living.empty()) {
    const Copy& source = copies_[living[0]];
    for (const Variable& variable : copy.others) {
      if (!is_float(variable.dtype())) continue;
      const std::string name = variable.name();
      set_variable(*session_, name,
                   get_variable(*session_, source.scope + name.substr(copy.scope.size())));
    }
  }
  return prepare(copy);
}

NamedTensors ReplicatedGraph::weights(const Variables& state) {
  NamedTensors all = shards_->load(*session_, state);
  const std::vector<int> living = crew_->living();
  if (living.empty()) return all;
  const Copy& copy = copies_[living[0]];
  for (const Variable& variable : copy.others)
    all[variable.name().substr(copy.scope.size())] = get_variable(*session_, variable.name());
  return all;
}

void ReplicatedGraph::set_weights(const NamedTensors& weights, const Variables& state) {
  NamedTensors all = weights;
  Variables targets = state;
  for (const int index : crew_->living()) {
    for (const Variable& variable : copies_[index].others) {
      const auto found = weights.find(variable.name().substr(copies_[index].scope.size()));
      // Each copy keeps its own random streams.
      if (found == weights.end() || !is_float(variable.dtype())) continue;
      all[variable.name()] = found->second;
      targets.push_back(variable);
    }
  }
  shards_->store(*session_, all, targets);
}

}  // namespace weft::train
