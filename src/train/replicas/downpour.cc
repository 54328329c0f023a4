#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "train/optimizers/rows.h"
#include "train/replicas/shards.h"
#include "train/settings.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/parameter_servers.h"
#include "weft/replicas.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using std::int64_t;

// Adds to `inputs` those by which a piece, or its gradient, comes: itself, or a table's indices and
// rows. The first of what it gives is empty unless it is a table.
SparseRows add_inputs(Graph graph, const train::Shards& shards, std::size_t index, Values& inputs) {
  const Variable& piece = shards.pieces()[index];
  const auto add = [&](const std::string& name, DType dtype, const Shape& shape) {
    return inputs.emplace_back(graph.input(name + std::to_string(index), dtype, shape));
  };
  if (!shards.clock(index)) return {{}, add("piece_", piece.dtype(), piece.shape())};
  return {add("indices_", i64, {dynamic}),
          add("rows_", piece.dtype(), train::shape_of_rows(piece))};
}

// The graph that runs on the servers.
struct Servers {
  Servers(const Session& local, const Variables& variables, const Values& slopes,
          Optimizer& optimizer, Target target)
      : shards(originals(local, variables, slopes), train::task_count(target, "ps"), &optimizer) {
    const std::ptrdiff_t before = std::ssize(graph.variables());
    const Variable total = graph.variable("downpour_steps", Tensor::scalar<int64_t>(0));
    Values feeds, gradients;
    for (const Variable& piece : shards.pieces()) {
      const SparseRows fed = add_inputs(graph, shards, gradients.size(), feeds);
      gradients.push_back(fed.indices ? gradient_of_rows(fed, piece) : fed.rows);
    }
    const Effect update = shards.update(optimizer, gradients);
    feeds.push_back(graph.input("steps", i64, {}));
    const Effect count = total.assign_add(feeds.back());
    const Variables all = graph.variables();
    state.assign(all.begin() + before, all.end());

    place_on_parameter_servers(graph, train::task_count(target, "ps"));
    target.default_task = train::task_name("ps", 0);
    session.emplace(graph, SessionOptions{.target = target});
    fetch = session->prepare(fetch_spec(total));
    push = session->prepare({.feeds = feeds, .effects = {update, count}});
  }

  std::vector<train::Shards::Original> originals(const Session& local, const Variables& variables,
                                                 const Values& slopes) {
    std::vector<train::Shards::Original> all;
    for (const Variable& variable : variables)
      all.push_back({variable.name(), graph.constant(get_variable(local, variable.name())),
                     variable.shape(), sparse_rows(slopes[all.size()]).has_value()});
    return all;
  }

  StepSpec fetch_spec(const Variable& total) {
    StepSpec spec;
    Values times;
    for (std::size_t i = 0; i < shards.pieces().size(); ++i) {
      if (!shards.clock(i)) {
        spec.fetches.push_back(shards.pieces()[i]);
        continue;
      }
      const train::RowClock::Changes changes = shards.clock(i)->since(
          spec.feeds.emplace_back(graph.input("fetched_at_" + std::to_string(i), i64, {})));
      spec.fetches.insert(spec.fetches.end(), {changes.indices, changes.rows});
      times.push_back(changes.time);
    }
    spec.fetches.insert(spec.fetches.end(), times.begin(), times.end());
    spec.fetches.push_back(total);
    return spec;
  }

  Graph graph;
  train::Shards shards;
  Variables state;
  std::optional<Session> session;
  // Takes the time at which each table was last fetched. Gives the pieces, the tables' new times,
  // and the count of steps.
  std::optional<Step> fetch;
  // Takes the pieces' gradients, and then how many steps those are of.
  std::optional<Step> push;
};

}  // namespace

struct Downpour::State {
  State(Session session, const Replica& model, Optimizer& optimizer, DownpourOptions given)
      : options(std::move(given)),
        variables(trainable_variables(model.loss)),
        slopes(gradients(model.loss, variables)),
        servers(session, variables, slopes, optimizer, options.target),
        local(session) {
    Graph graph = session.graph();
    // Not the seeds of dropout, which must differ between replicas.
    for (const Variable& variable : graph.variables()) {
      const bool is_trained = std::ranges::count(variables, variable.name(), &Variable::name) > 0;
      if (!is_trained && is_float(variable.dtype())) untrained.push_back(variable.name());
    }
    const auto scope = graph.scope("downpour");
    Effects ready{model.loss}, updates, resets;
    for (const Value& slope : slopes) train::await_gradient(slope, ready);
    const Effect all_ready = group(ready);
    Values totals;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Variable& variable = variables[i];
      const train::GradientSum sum = train::new_gradient_sum(variable.name() + "/sum", variable,
                                                             servers.shards.clock(i).has_value());
      resets.push_back(sum.clear(totals.emplace_back(sum.read())));
      const auto after = graph.after({all_ready});
      updates.push_back(sum.add(slopes[i]));
      updates.push_back(train::add_gradient(variable, slopes[i] * -options.local_rate));
    }
    Values parts;
    for (const Value& part : servers.shards.cut(totals)) {
      const std::optional<SparseRows> sparse = sparse_rows(part);
      if (sparse) parts.push_back(sparse->indices);
      parts.push_back(sparse ? sparse->rows : part);
    }
    compute = session.prepare({model.feeds, {cast(model.loss, f64)}, updates});
    collect = session.prepare({{}, parts, resets});
    install = session.prepare(install_spec(graph));
  }

  StepSpec install_spec(const Graph& graph) {
    StepSpec spec;
    Values indices, parts;
    for (std::size_t i = 0; i < servers.shards.pieces().size(); ++i) {
      const SparseRows fed = add_inputs(graph, servers.shards, i, spec.feeds);
      if (fed.indices) fetched_at.push_back(Tensor::scalar(train::RowClock::never));
      indices.push_back(fed.indices);
      parts.push_back(fed.rows);
    }
    for (const Value& whole : servers.shards.join(parts)) {
      const std::size_t i = spec.effects.size();
      spec.effects.push_back(indices[i] ? train::set_rows(variables[i], indices[i], whole)
                                        : variables[i].assign(whole));
    }
    return spec;
  }

  void adopt(const Tensors& fetched) {
    const auto last = fetched.end() - 1, times = last - std::ssize(fetched_at);
    (*install)(std::span(fetched.begin(), times));
    fetched_at.assign(times, last);
    total = last->item<int64_t>();
  }

  void wait_for_warm_start() {
    auto since = std::chrono::steady_clock::now();
    for (int64_t before = total; total < options.start_after; before = total) {
      std::this_thread::sleep_for(100ms);
      adopt((*servers.fetch)(fetched_at));
      if (total > before) since = std::chrono::steady_clock::now();
      if (std::chrono::steady_clock::now() - since > options.patience)
        throw Error(Code::deadline_exceeded,
                    "the warm start has stopped at step " + std::to_string(total));
    }
  }

  // At most one of each is under way, which bounds how stale a replica can get.
  void start_fetch() {
    if (fetching.valid()) adopt(fetching.get());
    fetching = std::async(std::launch::async,
                          [this, times = fetched_at] { return (*servers.fetch)(times); });
  }

  void start_push() {
    if (pushing.valid()) pushing.get();
    Tensors feeds = (*collect)();
    feeds.push_back(Tensor::scalar(std::exchange(unpushed, 0)));
    pushing = std::async(std::launch::async, [this, feeds] { (*servers.push)(feeds); });
  }

  const DownpourOptions options;
  const Variables variables;
  const Values slopes;
  Servers servers;
  Session local;
  std::vector<std::string> untrained;
  std::optional<Step> compute, collect, install;
  // For each table, by its clock.
  Tensors fetched_at;
  int64_t steps = 0, unpushed = 0, total = 0;
  std::future<Tensors> fetching;
  std::future<void> pushing;
};

Downpour::Downpour(Session session, const Replica& model, Optimizer& optimizer,
                   DownpourOptions options) {
  train::expect_positive(options.fetch_every, "fetch_every", {});
  train::expect_positive(options.push_every, "push_every", {});
  train::expect(!options.target.state.empty(),
                "Downpour's replicas meet under a name: set Target::state", {});
  state_ = std::make_unique<State>(session, model, optimizer, std::move(options));
  synchronize();
  state_->wait_for_warm_start();
}

Downpour::~Downpour() = default;

double Downpour::step(const Tensors& batch) {
  State& state = *state_;
  if (state.steps++ % state.options.fetch_every == 0) {
    state.start_fetch();
  } else if (state.fetching.valid() && state.fetching.wait_for(0s) == std::future_status::ready) {
    state.adopt(state.fetching.get());
  }
  const double loss = (*state.compute)(batch)[0].item<double>();
  if (++state.unpushed >= state.options.push_every) state.start_push();
  return loss;
}

void Downpour::synchronize() {
  State& state = *state_;
  if (state.unpushed > 0) state.start_push();
  if (state.pushing.valid()) state.pushing.get();
  if (state.fetching.valid()) state.fetching.get();
  state.adopt((*state.servers.fetch)(state.fetched_at));
}

int64_t Downpour::total_steps() const { return state_->total; }

NamedTensors Downpour::weights() {
  synchronize();
  NamedTensors all = state_->servers.shards.load(*state_->servers.session, state_->servers.state);
  for (const std::string& name : state_->untrained) all[name] = get_variable(state_->local, name);
  return all;
}

void Downpour::set_weights(const NamedTensors& weights) {
  synchronize();
  state_->servers.shards.store(*state_->servers.session, weights, state_->servers.state);
  for (const std::string& name : state_->untrained) {
    if (weights.contains(name)) set_variable(state_->local, name, weights.at(name));
  }
  synchronize();
}

}  // namespace weft
