// The coordinator of L-BFGS. It knows the vectors only by their products with one another, so its
// two-loop recursion works on coefficients, and costs one round trip.

#include <cmath>
#include <deque>
#include <limits>
#include <numeric>

#include "train/replicas/remote_vectors.h"
#include "train/settings.h"

namespace weft {

struct Sandblaster::State {
  using Coefficients = std::vector<double>;

  State(const ReplicaBuilder& model, Feeder portions, const SandblasterOptions& given)
      : options(given),
        replicas(model, options.session),
        vectors(replicas, options.history, options.portions),
        gradient(2 * options.history),
        products(gradient + 1, Coefficients(gradient + 1)) {
    vectors.prepare(
        replicas.start(std::move(portions), train::Crew::Work::portions, options.portions));
  }

  double evaluate() {
    ++evaluations;
    return replicas.crew().run_round();
  }

  void begin() {
    if (loss) return;
    const double first = evaluate();
    train::expect(std::isfinite(first), "the loss at the first weights is not finite", {});
    vectors.reset();
    pairs.clear();
    idle_steps = 0;
    advance(0);
    loss = first;
  }

  void advance(int slot) {
    const Tensor fresh = vectors.advance(slot);
    auto next = fresh.data<double>().begin();
    for (int i = 0; i <= gradient; ++i) {
      for (const int k : {slot, change_of(slot), gradient})
        products[i][k] = products[k][i] = *next++;
    }
  }

  int change_of(int slot) const { return options.history + slot; }
  double dot(int vector, const Coefficients& other) const {
    return std::inner_product(other.begin(), other.end(), products[vector].begin(), 0.0);
  }

  Coefficients direction() const {
    Coefficients way(gradient + 1), shares(options.history);
    way[gradient] = -1;
    for (auto slot = pairs.rbegin(); slot != pairs.rend(); ++slot) {
      shares[*slot] = dot(*slot, way) / products[*slot][change_of(*slot)];
      way[change_of(*slot)] -= shares[*slot];
    }
    const int last = pairs.empty() ? 0 : change_of(pairs.back());
    const double scale = pairs.empty() ? 1 / std::sqrt(products[gradient][gradient])
                                       : products[pairs.back()][last] / products[last][last];
    for (double& coefficient : way) coefficient *= scale;
    for (const int slot : pairs)
      way[slot] += shares[slot] - dot(change_of(slot), way) / products[slot][change_of(slot)];
    return way;
  }

  // Bisects for a distance that meets Wolfe's conditions, and gives the loss there.
  std::optional<double> search_line() {
    constexpr double least_decrease = 1e-4, most_slope = 0.9;
    constexpr int max_trials = 25;
    const Coefficients way = direction();
    const double slope = dot(gradient, way);
    if (!(slope < 0)) return std::nullopt;
    vectors.aim(way);
    double low = 0, high = std::numeric_limits<double>::infinity(), distance = 1;
    for (int trial = 0; trial < max_trials && *loss + distance * slope < *loss; ++trial) {
      vectors.move(distance);
      const double found = evaluate();
      if (!(found <= *loss + least_decrease * distance * slope)) {
        high = distance;
      } else if (vectors.slope() < most_slope * slope) {
        low = distance;
      } else {
        return found;
      }
      distance = std::isinf(high) ? 4 * distance : (low + high) / 2;
    }
    vectors.move(0);
    return std::nullopt;
  }

  bool iterate() {
    begin();
    std::optional<double> found = search_line();
    if (!found && !pairs.empty()) {
      pairs.clear();
      found = search_line();
    }
    if (!found) return false;
    const int slot = pairs.empty() ? 0 : (pairs.back() + 1) % options.history;
    std::erase(pairs, slot);
    advance(slot);
    // Rounding can undo what Wolfe's conditions promise.
    if (products[slot][change_of(slot)] > 0) pairs.push_back(slot);
    // Rounding can hide one step's gain while the minimum is still far.
    constexpr int patience = 3;
    idle_steps = *loss - *found > options.tolerance * std::abs(*found) ? 0 : idle_steps + 1;
    loss = found;
    return idle_steps < patience;
  }

  const SandblasterOptions options;
  train::ReplicatedGraph replicas;
  train::RemoteVectors vectors;
  // The gradient's place in the basis, and the products of each vector there with each.
  const int gradient;
  std::vector<Coefficients> products;
  // The slots in use, the oldest first.
  std::deque<int> pairs;
  std::optional<double> loss;
  int idle_steps = 0;
  std::int64_t evaluations = 0;
};

Sandblaster::Sandblaster(const ReplicaBuilder& model, Feeder portions, SandblasterOptions options) {
  train::expect(options.portions > 0 && options.portions <= 100'000,
                "portions must be from 1 to 100,000", {});
  train::expect(options.history > 0 && options.history <= 1000, "history must be from 1 to 1,000",
                {});
  state_ = std::make_unique<State>(model, std::move(portions), options);
}

Sandblaster::~Sandblaster() = default;

bool Sandblaster::iterate() {
  try {
    return state_->iterate();
  } catch (...) {
    // The weights may be part of the way along a line, so the next call starts afresh from there.
    state_->loss.reset();
    throw;
  }
}

double Sandblaster::loss() {
  state_->begin();
  return *state_->loss;
}

std::int64_t Sandblaster::evaluations() const { return state_->evaluations; }

NamedTensors Sandblaster::weights() { return state_->replicas.weights({}); }

void Sandblaster::set_weights(const NamedTensors& weights) {
  state_->replicas.set_weights(weights, {});
  state_->loss.reset();
}

}  // namespace weft
