#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "train/replicas/shards.h"
#include "train/settings.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/parameter_servers.h"
#include "weft/replicas.h"

namespace weft {
namespace {

using namespace std::chrono_literals;
using std::int64_t;

// The graph that runs on the servers.
struct Servers {
  Servers(const Session& local, const Variables& variables, Optimizer& optimizer, Target target)
      : shards(originals(local, variables), train::task_count(target, "ps")) {
    const Variable total = graph.variable("downpour_steps", Tensor::scalar<int64_t>(0));
    Values feeds;
    for (const Variable& piece : shards.pieces())
      feeds.push_back(
          graph.input("gradient_" + std::to_string(feeds.size()), piece.dtype(), piece.shape()));
    const Effect update = optimizer.apply(feeds, shards.pieces());
    feeds.push_back(graph.input("steps", i64, {}));
    const Effect count = total.assign_add(feeds.back());
    const Variables all = graph.variables();
    state.assign(all.begin() + std::ssize(shards.pieces()), all.end());

    place_on_parameter_servers(graph, train::task_count(target, "ps"));
    target.default_task = train::task_name("ps", 0);
    session.emplace(graph, SessionOptions{.target = target});
    Values reads(shards.pieces().begin(), shards.pieces().end());
    reads.push_back(total);
    fetch = session->prepare({.fetches = reads});
    push = session->prepare({.feeds = feeds, .effects = {update, count}});
  }

  std::vector<train::Shards::Original> originals(const Session& local, const Variables& variables) {
    std::vector<train::Shards::Original> all;
    for (const Variable& variable : variables)
      all.push_back({variable.name(), graph.constant(get_variable(local, variable.name())),
                     variable.shape()});
    return all;
  }

  Graph graph;
  train::Shards shards;
  Variables state;
  std::optional<Session> session;
  // The pieces and then the count of steps; their gradients and then how many steps those are of.
  std::optional<Step> fetch, push;
};

}  // namespace

struct Downpour::State {
  State(Session session, const Replica& model, Optimizer& optimizer, DownpourOptions given)
      : options(std::move(given)),
        variables(trainable_variables(model.loss)),
        servers(session, variables, optimizer, options.target),
        local(session) {
    Graph graph = session.graph();
    // Not the seeds of dropout, which must differ between replicas.
    for (const Variable& variable : graph.variables()) {
      const bool is_trained = std::ranges::count(variables, variable.name(), &Variable::name) > 0;
      if (!is_trained && is_float(variable.dtype())) untrained.push_back(variable.name());
    }
    const auto scope = graph.scope("downpour");
    const Values slopes = gradients(model.loss, variables);
    Effects ready(slopes.begin(), slopes.end()), updates, resets, assignments;
    ready.push_back(model.loss);
    const Effect all_ready = group(ready);
    Values sums, parts;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Variable& variable = variables[i];
      const Variable sum = graph.variable(variable.name() + "/sum", variable.shape(), init::zeros(),
                                          {variable.dtype(), false});
      sums.push_back(sum);
      {
        const auto after = graph.after({sums.back()});
        resets.push_back(sum.assign(0));
      }
      const auto after = graph.after({all_ready});
      updates.push_back(sum.assign_add(slopes[i]));
      updates.push_back(variable.assign_sub(slopes[i] * options.local_rate));
    }
    for (const Variable& piece : servers.shards.pieces())
      parts.push_back(
          graph.input("piece_" + std::to_string(parts.size()), piece.dtype(), piece.shape()));
    for (const Value& whole : servers.shards.join(parts))
      assignments.push_back(variables[assignments.size()].assign(whole));

    compute = session.prepare({model.feeds, {cast(model.loss, f64)}, updates});
    collect = session.prepare({{}, servers.shards.cut(sums), resets});
    install = session.prepare({parts, {}, assignments});
  }

  void adopt(Tensors fetched) {
    total = fetched.back().item<int64_t>();
    fetched.pop_back();
    (*install)(fetched);
  }

  void wait_for_warm_start() {
    auto since = std::chrono::steady_clock::now();
    for (int64_t before = total; total < options.start_after; before = total) {
      std::this_thread::sleep_for(100ms);
      adopt((*servers.fetch)());
      if (total > before) since = std::chrono::steady_clock::now();
      if (std::chrono::steady_clock::now() - since > options.patience)
        throw Error(Code::deadline_exceeded,
                    "the warm start has stopped at step " + std::to_string(total));
    }
  }

  // At most one of each is under way, which bounds how stale a replica can get.
  void start_fetch() {
    if (fetching.valid()) adopt(fetching.get());
    fetching = std::async(std::launch::async, [this] { return (*servers.fetch)(); });
  }

  void start_push() {
    if (pushing.valid()) pushing.get();
    Tensors feeds = (*collect)();
    feeds.push_back(Tensor::scalar(std::exchange(unpushed, 0)));
    pushing = std::async(std::launch::async, [this, feeds] { (*servers.push)(feeds); });
  }

  const DownpourOptions options;
  const Variables variables;
  Servers servers;
  Session local;
  std::vector<std::string> untrained;
  std::optional<Step> compute, collect, install;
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
  state.adopt((*state.servers.fetch)());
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
