#include "train/lbfgs/vectors.h"

#include "train/optimizers/rows.h"
#include "weft/init.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::train {

LbfgsVectors::LbfgsVectors(const Variables& weights, const Values& gradients, int history)
    : history_(history) {
  Graph graph = weights[0].graph();
  const auto scope = graph.scope("lbfgs");
  const int size = 2 * history + 1;
  const Value distance = graph.input("distance", f64, {}), slots = graph.input("slots", i32, {3});
  const Value coefficients = graph.input("coefficients", f64, {1, size});

  Values slopes, products;
  for (const Variable& piece : weights) {
    const auto on = beside(piece);
    const DType dtype = piece.dtype();
    const std::int64_t count = piece.shape().count();
    const auto state = [&](const char* name, const Shape& shape) {
      return graph.variable(piece.name() + name, shape, init::zeros(), {dtype, false});
    };
    const Variable kept_start = state("/start", {count}), direction = state("/direction", {count}),
                   basis = state("/basis", {size, count});
    const Value gradient = reshape(gradients[slopes.size()], {count}), start = kept_start,
                now = reshape(piece, {count});
    move_.effects.push_back(
        piece.assign(reshape(start + direction * cast(distance, dtype), piece.shape().dims())));
    slopes.push_back(cast(sum(gradient * direction), f64));
    aim_.effects.push_back(
        direction.assign(reshape(matmul(cast(coefficients, dtype), basis), {count})));
    reset_.effects.insert(reset_.effects.end(), {basis.assign(0), kept_start.assign(now)});

    const Value old_gradient = read_rows(basis, graph.constant(Tensor::scalar(size - 1)));
    const Value rows = stack({now - start, gradient - old_gradient, gradient});
    const auto after = graph.after({set_rows(basis, slots, rows)});
    advance_.effects.push_back(kept_start.assign(now));
    products.push_back(cast(matmul(basis, rows, {.transpose_b = true}), f64));
  }
  move_.feeds = {distance};
  slope_.fetches = {apply("AddN", slopes)[0]};
  advance_.feeds = {slots};
  advance_.fetches = {apply("AddN", products)[0]};
  aim_.feeds = {coefficients};
}

void LbfgsVectors::prepare(Session& session) {
  moving_ = session.prepare(move_);
  sloping_ = session.prepare(slope_);
  advancing_ = session.prepare(advance_);
  resetting_ = session.prepare(reset_);
  aiming_ = session.prepare(aim_);
}

void LbfgsVectors::move(double distance) const { (*moving_)({Tensor::scalar(distance)}); }

double LbfgsVectors::slope() const { return (*sloping_)()[0].item<double>(); }

Tensor LbfgsVectors::advance(int slot) const {
  return (*advancing_)({Tensor::of<int>({slot, history_ + slot, 2 * history_})})[0];
}

void LbfgsVectors::reset() const { (*resetting_)(); }

void LbfgsVectors::aim(const std::vector<double>& coefficients) const {
  (*aiming_)({Tensor::of(coefficients, {1, std::ssize(coefficients)})});
}

}  // namespace weft::train
