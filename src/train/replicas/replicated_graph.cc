#include "train/replicas/replicated_graph.h"

#include <algorithm>

#include "train/optimizers/rows.h"
#include "train/settings.h"
#include "weft/cluster.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/ops/math.h"
#include "weft/parameter_servers.h"

namespace weft::train {

ReplicatedGraph::ReplicatedGraph(const ReplicaBuilder& model, SessionOptions options,
                                 const Optimizer* optimizer)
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
    copy.gradients = gradients(copy.replica.loss, copy.trained);
    for (const Variable& variable : graph_.variables()) {
      if (!variable.trainable() && variable.name().starts_with(copy.scope))
        copy.others.push_back(variable);
    }
    for (std::size_t k = 0; i == 0 && k < copy.trained.size(); ++k) {
      const Variable& variable = copy.trained[k];
      originals.push_back({variable.name().substr(copy.scope.size()), variable, variable.shape(),
                           sparse_rows(copy.gradients[k]).has_value()});
    }
    const auto is_own = [&](const Variable& variable, const Shards::Original& original) {
      return variable.name() == copy.scope + original.name;
    };
    expect(std::ranges::equal(copy.trained, originals, is_own),
           "the model's builder must make new layers on each call, with the same names", {});
  }
  shards_.emplace(originals, target ? task_count(*target, "ps") : 0, optimizer);
  for (const Variable& piece : shards_->pieces()) {
    const std::size_t index = sums_.size();
    sums_.push_back(new_gradient_sum("gradient_sum_" + std::to_string(index), piece,
                                     shards_->clock(index).has_value()));
  }
  for (Copy& copy : copies_) connect(copy);
}

void ReplicatedGraph::connect(Copy& copy) {
  const auto on = graph_.device(copy.task);
  const auto scope = graph_.scope(copy.scope + "exchange");
  Values kept;
  for (const Value& whole : shards_->read()) {
    const std::size_t index = kept.size();
    const Variable& variable = copy.trained[index];
    const std::optional<RowClock>& clock = shards_->clock(index);
    kept.push_back(keep_gradient(copy, index, clock.has_value()));
    if (!clock) {
      copy.fetch.push_back(variable.assign(whole));
      continue;
    }
    const Variable fetched_at =
        graph_.variable("fetched_at_" + std::to_string(index), Tensor::scalar(RowClock::never));
    const RowClock::Changes changes = clock->since(fetched_at);
    const auto after = graph_.after({set_rows(variable, changes.indices, changes.rows)});
    copy.fetch.push_back(fetched_at.assign(changes.time));
  }
  for (const Value& part : shards_->cut(kept))
    copy.push.push_back(sums_[copy.push.size()].add(part));
  copy.replica.loss = cast(copy.replica.loss, f64);
}

Value ReplicatedGraph::keep_gradient(Copy& copy, std::size_t index, bool as_rows) {
  const Variable& variable = copy.trained[index];
  const auto keep = [&](const std::string& name, const Value& value, const Shape& shape) {
    const auto zeros = [&](Graph& graph, DType dtype, const Shape&) {
      Dims dims = shape.dims();
      std::ranges::replace(dims, dynamic, 0);
      return init::zeros()(graph, dtype, dims);
    };
    const Variable latest =
        graph_.variable(name + std::to_string(index), shape, zeros, {value.dtype(), false});
    copy.compute.push_back(latest.assign(value));
    return latest.read();
  };
  if (!as_rows) return keep("gradient_", copy.gradients[index], variable.shape());
  const std::optional<SparseRows> sparse = sparse_rows(copy.gradients[index]);
  expect(sparse.has_value(), "the model's builder must make the same model on each call", {});
  return gradient_of_rows({keep("indices_", sparse->indices, {dynamic}),
                           keep("rows_", sparse->rows, shape_of_rows(variable))},
                          variable);
}

Values ReplicatedGraph::mean_gradients(std::int64_t count) const {
  Values means;
  for (const GradientSum& sum : sums_) {
    const auto on = beside(sum.total);
    means.push_back(sum.read() / count);
  }
  return means;
}

Session& ReplicatedGraph::start(Feeder feeder, Crew::Work work, std::int64_t count) {
  Effects clear;
  for (const GradientSum& sum : sums_) clear.push_back(sum.clear(sum.read()));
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
