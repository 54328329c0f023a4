#include <algorithm>
#include <cmath>

#include "core/tensors.h"
#include "core/text.h"
#include "graph/op/schema.h"
#include "ops/driver/compare.h"
#include "ops/driver/real_view.h"
#include "ops/driver/trial.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::testing {
namespace {

// A different tensor for each `salt`, with no element near zero, where it would hide a fault.
Tensor random_weights(const Shape& shape, DType dtype, std::size_t salt) {
  const Tensor weights(is_complex(dtype) ? c128 : f64, shape), parts = real_view(weights);
  const Tensor draws = uniform(parts.shape(), -0.7, 0.7 + 1e-3 * static_cast<double>(salt));
  std::ranges::transform(draws.data<double>(), parts.data<double>().begin(),
                         [](double draw) { return draw + std::copysign(0.3, draw); });
  return weights.cast(dtype);
}

// A placeholder to differentiate with respect to.
struct Unknown {
  std::string name;
  std::size_t feed;
};

// A subject whose outputs are summed, under random weights, into one scalar.
class Objective {
 public:
  Objective(const Trial& trial, Entry data, Entry parameters)
      : subject_(trial.call, {"", data, parameters}),
        entry_(data),
        precision_(real_type_of(trial.dtype)) {
    const std::vector<const ArgSchema*> args = input_args(*subject_.node);
    std::size_t feed = 0;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (args[i]->is_const && parameters == Entry::constant) continue;
      if (trial.is_tested[i] && !args[i]->is_const) inputs.push_back({cat("input ", i), feed});
      ++feed;
    }
    for (std::size_t i = 0; i < trial.expected.size(); ++i) {
      const Value& output = subject_.outputs[i];
      // Outputs that are rounded to 16 bits are too coarse for differences.
      const DType dtype = real_type_of(output.dtype());
      const bool is_fine = !is_narrow_float(dtype) || is_narrow_float(trial.dtype);
      if (!trial.expected[i] || !is_float(dtype) || !is_fine) continue;
      if (size_of(dtype) < size_of(precision_)) precision_ = dtype;
      weights.push_back({cat("the gradient of output ", i), subject_.feeds.size()});
      add_term(total, output, trial.expected[i].shape());
    }
  }

  bool is_trivial() const { return !total || inputs.empty(); }

  Values gradients_of(const Value& y, const std::vector<Unknown>& unknowns) const {
    Values xs;
    for (const Unknown& unknown : unknowns) xs.push_back(subject_.placeholders[unknown.feed]);
    const Values results = gradients(y, xs);
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const Value& result = results[i];
      require(result.dtype() == xs[i].dtype() && result.shape().compatible_with(xs[i].shape()),
              "the gradient for ", unknowns[i].name, " is ", result.dtype(), result.shape());
    }
    return results;
  }

  // The gradients of `total`, in their turn summed under random weights.
  Value weighted_gradients() {
    const Values first = gradients_of(total, inputs);
    Value result;
    for (std::size_t i = 0; i < first.size(); ++i) {
      add_term(result, first[i], subject_.feeds[inputs[i].feed].shape());
    }
    return result;
  }

  // Compares the gradients of `y`, and its tangents, with central differences along one direction
  // for each unknown.
  void check(const Value& y, const std::vector<Unknown>& unknowns, double looseness,
             std::string_view what) const {
    Values wanted = gradients_of(y, unknowns);
    Tensors directions;
    for (const Unknown& unknown : unknowns) {
      const Tensor& feed = subject_.feeds[unknown.feed];
      directions.push_back(random_weights(feed.shape(), feed.dtype(), 100 + directions.size()));
      wanted.push_back(jacobian_vector_product({y}, subject_.placeholders[unknown.feed],
                                               {y.graph().constant(directions.back())})[0]);
    }
    Session session(subject_.graph, subject_.options);
    const Tensors found = session.prepare({subject_.placeholders, wanted})(subject_.feeds);
    const Step evaluate = session.prepare({subject_.placeholders, {y}});
    const bool is_double = precision_ == f64;
    const double step = is_double ? 1e-6 : 2e-3;
    const double tolerance = (is_double ? 1e-5 : 1e-2) * looseness;

    for (std::size_t i = 0; i < unknowns.size(); ++i) {
      const std::size_t feed = unknowns[i].feed;
      const Shape& shape = subject_.feeds[feed].shape();
      require(found[i].shape() == shape, what, " for ", unknowns[i].name, " has shape ",
              found[i].shape(), ", expected ", shape);
      const Tensor gradient = real_view(found[i]);
      const Tensor direction = real_view(directions[i]);
      double slope = 0;
      double squares = 0;
      for_each_index(gradient.shape(), [&](const Dims& index) {
        const double term = at(gradient, index) * at(direction, index);
        slope += term;
        squares += term * term;
      });
      const double above = at(evaluate(moved(feed, direction, step))[0], {});
      const double below = at(evaluate(moved(feed, direction, -step))[0], {});
      const double difference = (above - below) / (2 * step);
      const double rounding = 4 * std::abs(above) * (is_double ? 0x1p-52 : 0x1p-23) / step;
      const double tangent = at(found[unknowns.size() + i], {});
      for (const auto& [mode, rate] : {std::pair{"reverse", slope}, {"forward", tangent}}) {
        require(std::abs(rate - difference) <= tolerance * (0.1 + std::sqrt(squares)) + rounding,
                what, " for ", unknowns[i].name, " gives a slope of ", rate, " in ", mode,
                " mode, but finite differences give ", difference);
      }
    }
  }

  // A Jacobian runs the ops of the gradients, or of the tangents, under vmap.
  void check_jacobians(double looseness, std::string_view what) const {
    Values fetches;
    for (const Value& gradient : gradients_of(total, inputs)) {
      const Value& x = subject_.placeholders[inputs[fetches.size() / 2].feed];
      fetches.push_back(jacobian(stack({total, -total}), x)[0]);
      fetches.push_back(stack({gradient, -gradient}));
    }
    const Tensors found = Session(subject_.graph, subject_.options)
                              .prepare({subject_.placeholders, fetches})(subject_.feeds);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      require_close(found[2 * i], found[2 * i + 1], 10 * tolerance_of(precision_) * looseness,
                    cat(what, " for ", inputs[i].name));
    }
  }

  Value total;
  std::vector<Unknown> inputs;
  std::vector<Unknown> weights;

 private:
  void add_term(Value& so_far, const Value& x, const Shape& shape) {
    const Tensor weight = random_weights(shape, x.dtype(), subject_.feeds.size());
    // Of a complex number, the cast keeps the real part.
    const Value term = sum(cast(x * subject_.add_input(weight, entry_), f64));
    so_far = so_far ? so_far + term : term;
  }

  Tensors moved(std::size_t feed, const Tensor& direction, double step) const {
    Tensors feeds = subject_.feeds;
    feeds[feed] = feeds[feed].clone();
    const Tensor parts = real_view(feeds[feed]);
    const Tensor ends = tabulate(parts.shape(), [&](const Dims& index) {
      return at(parts, index) + step * at(direction, index);
    });
    write_over(parts, ends.cast(parts.dtype()));
    return feeds;
  }

  Subject subject_;
  Entry entry_;
  DType precision_;
};

}  // namespace

void check_derivatives(const Trial& trial) {
  const double looseness = trial.row.tolerance;
  Objective known(trial, Entry::static_shape, Entry::constant);
  if (known.is_trivial()) return;
  known.check(known.total, known.inputs, looseness, "the gradient");
  known.check_jacobians(looseness, "the Jacobian");

  const Objective sized(trial, Entry::rank_only, Entry::constant);
  sized.check(sized.total, sized.inputs, looseness, "at dynamic sizes, the gradient");
  sized.check_jacobians(looseness, "at dynamic sizes, the Jacobian");
  const Objective unknown(trial, Entry::unknown_rank, Entry::unknown_rank);
  unknown.check(unknown.total, unknown.inputs, looseness, "at unknown ranks, the gradient");
  unknown.check_jacobians(looseness, "at unknown ranks, the Jacobian");

  std::vector<Unknown> unknowns = known.inputs;
  unknowns.insert(unknowns.end(), known.weights.begin(), known.weights.end());
  known.check(known.weighted_gradients(), unknowns, looseness, "the second derivative");
}

void check_gradient_types(const Trial& trial) {
  const Objective objective(trial, Entry::static_shape, Entry::constant);
  if (!objective.is_trivial()) objective.gradients_of(objective.total, objective.inputs);
}

}  // namespace weft::testing
