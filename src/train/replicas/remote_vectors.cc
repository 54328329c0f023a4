#include "train/replicas/remote_vectors.h"

#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::train {

RemoteVectors::RemoteVectors(const ReplicatedGraph& replicas, int history, std::int64_t portions)
    : history_(history) {
  const Shards& shards = replicas.shards();
  Graph graph = shards.pieces()[0].graph();
  const int size = 2 * history + 1;
  const Value distance = graph.input("distance", f64, {}), slots = graph.input("slots", i32, {3});
  const Value coefficients = graph.input("coefficients", f64, {1, size});
  const Variables starts = shards.make_state("start"), directions = shards.make_state("direction");
  const Variables bases = shards.make_state("basis", {size});

  Values slopes, products;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    const auto on = beside(bases[i]);
    const Variable &weights = shards.pieces()[i], &basis = bases[i];
    const DType dtype = weights.dtype();
    const Value gradient = replicas.sums()[i] / portions, start = starts[i], now = weights;
    move_.effects.push_back(weights.assign(start + directions[i] * cast(distance, dtype)));
    slopes.push_back(cast(sum(gradient * directions[i]), f64));
    aim_.effects.push_back(
        directions[i].assign(reshape(matmul(cast(coefficients, dtype), basis), {-1})));
    reset_.effects.insert(reset_.effects.end(), {basis.assign(0), starts[i].assign(now)});

    const Value last = graph.constant(Tensor::scalar(size - 1));
    const Value old_gradient =
        apply("ResourceGather", {basis.handle(), last}, {{"dtype", dtype}})[0];
    const Value rows = stack({now - start, gradient - old_gradient, gradient});
    const auto after =
        graph.after({graph.effect("ResourceScatterUpdate", {basis.handle(), slots, rows})});
    advance_.effects.push_back(starts[i].assign(now));
    products.push_back(cast(matmul(basis, rows, {.transpose_b = true}), f64));
  }
  move_.feeds = {distance};
  slope_.fetches = {apply("AddN", slopes)[0]};
  advance_.feeds = {slots};
  advance_.fetches = {apply("AddN", products)[0]};
  aim_.feeds = {coefficients};
}

void RemoteVectors::prepare(Session& session) {
  moving_ = session.prepare(move_);
  sloping_ = session.prepare(slope_);
  advancing_ = session.prepare(advance_);
  resetting_ = session.prepare(reset_);
  aiming_ = session.prepare(aim_);
}

void RemoteVectors::move(double distance) const { (*moving_)({Tensor::scalar(distance)}); }

double RemoteVectors::slope() const { return (*sloping_)()[0].item<double>(); }

Tensor RemoteVectors::advance(int slot) const {
  return (*advancing_)({Tensor::of<int>({slot, history_ + slot, 2 * history_})})[0];
}

void RemoteVectors::reset() const { (*resetting_)(); }

void RemoteVectors::aim(const std::vector<double>& coefficients) const {
  (*aiming_)({Tensor::of(coefficients, {1, std::ssize(coefficients)})});
}

}  // namespace weft::train
