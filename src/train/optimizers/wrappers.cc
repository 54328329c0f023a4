#include "train/optimizers/gradient_sum.h"
#include "train/optimizers/rows.h"
#include "train/settings.h"
#include "weft/control_flow.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"

namespace weft {
namespace {

// A gradient's elements that may not be zero. An embedding's stays sparse when they are changed.
class Elements {
 public:
  Elements(const Value& gradient, const Variable& variable)
      : variable_(variable), values_(gradient) {
    const auto on = beside(variable);
    if (const auto sparse = sparse_rows(gradient)) {
      rows_ = sparse->indices;
      values_ = train::summed_at(train::first_places(rows_), sparse->rows);
    }
    values_ = cast(values_, train::statistics_dtype(gradient.dtype()));
  }

  void change(const std::function<Value(const Value&)>& function) {
    const auto on = beside(variable_);
    values_ = function(values_);
  }
  void multiply(const Value& factor) {
    change([&](const Value& x) { return x * cast(factor, x.dtype()); });
  }
  // As f64.
  Value sum_of(const std::function<Value(const Value&)>& function) const {
    const auto on = beside(variable_);
    return cast(sum(function(values_)), f64);
  }
  Value gradient() const {
    const auto on = beside(variable_);
    const Value narrow = cast(values_, variable_.dtype());
    return rows_ ? gradient_of_rows({rows_, narrow}, variable_) : narrow;
  }

 private:
  Variable variable_;
  Value rows_, values_;
};

std::vector<Elements> elements_of(const Values& gradients, const Variables& variables) {
  std::vector<Elements> all;
  for (const Value& gradient : gradients) all.emplace_back(gradient, variables[all.size()]);
  return all;
}

Values as_gradients(const std::vector<Elements>& all) {
  Values gradients;
  for (const Elements& each : all) gradients.push_back(each.gradient());
  return gradients;
}

// Builds an effect that runs only if `condition` holds, and after `first`.
Effect only_if(const Value& condition, const Effects& first, const std::function<void()>& build) {
  const auto after = condition.graph().after(first);
  const auto unchanged = [&] { return identity(condition); };
  return cond(
      condition, [&] { return build(), unchanged(); }, unchanged);
}

}  // namespace

Effect Clipped::update(const Values& gradients, const Variables& variables, const Effects& first,
                       Location where) {
  const std::optional<double> most = options_.value, norm = options_.norm;
  train::expect((most || norm) && most.value_or(1) > 0 && norm.value_or(1) > 0,
                "clipping needs a positive value or norm", where);
  std::vector<Elements> all = elements_of(gradients, variables);
  Values squares;
  for (Elements& each : all) {
    if (most) each.change([&](const Value& x) { return minimum(maximum(x, -*most), *most); });
    squares.push_back(each.sum_of([](const Value& x) { return square(x); }));
  }
  if (norm) {
    const Value factor = *norm / maximum(sqrt(sum(stack(squares))), *norm);
    for (Elements& each : all) each.multiply(factor);
  }
  return inner().apply(as_gradients(all), variables, first, where);
}

Effect Accumulated::update(const Values& gradients, const Variables& variables,
                           const Effects& first, Location where) {
  train::expect_positive(steps_, "the number of steps to accumulate", where);
  Graph graph = variables[0].graph();
  Effects effects = first;
  std::vector<train::GradientSum> sums;
  Value is_due;
  {
    const auto scope = graph.scope("accumulated");
    const Variable& counter = slot(graph, "steps", i64, {});
    const Value count = counter + 1;
    is_due = count >= steps_;
    effects.push_back(counter.assign(weft::where(is_due, 0, count)));
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const Variable& variable = variables[i];
      const auto on = beside(variable);
      const DType dtype = train::statistics_dtype(variable.dtype());
      train::GradientSum& sum = sums.emplace_back();
      sum.total = slot(graph, variable.name() + "/sum", dtype, variable.shape());
      if (is_lazy(variable) && sparse_rows(gradients[i]))
        sum.is_used = slot(graph, variable.name() + "/is_used", boolean, {variable.shape()[0]});
      effects.push_back(sum.add(cast(gradients[i], dtype)));
    }
  }
  // The sums are read only in the branch, where the update takes them as they are, with no copy.
  return only_if(is_due, effects, [&] {
    Values totals, means;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto on = beside(variables[i]);
      means.push_back(cast(totals.emplace_back(sums[i].read()) / steps_, variables[i].dtype()));
    }
    inner().apply(means, variables, {}, where);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].clear(totals[i]);
  });
}

const Variable& LossScaled::scale(Graph graph) {
  return slot(graph, "loss_scale", f32, {}, options_.initial);
}

Values LossScaled::gradients(const Value& loss, const Variables& variables) {
  const Value factor = scale(loss.graph());
  const DType dtype = train::statistics_dtype(loss.dtype());
  const Values scaled = inner().gradients(cast(loss, dtype) * cast(factor, dtype), variables);
  std::vector<Elements> all = elements_of(scaled, variables);
  for (Elements& each : all) each.multiply(1 / factor);
  return as_gradients(all);
}

Effect LossScaled::update(const Values& gradients, const Variables& variables, const Effects& first,
                          Location where) {
  train::expect(options_.initial >= 1, "the loss scale must start at 1 or more", where);
  train::expect_positive(options_.growth_interval, "growth_interval", where);
  Graph graph = variables[0].graph();
  const std::vector<Elements> all = elements_of(gradients, variables);
  Values poison;
  for (const Elements& each : all)
    poison.push_back(each.sum_of([](const Value& x) { return x * 0; }));
  const Value is_finite = equal(sum(stack(poison)), 0);

  const Variable &factor = scale(graph), &counter = slot(graph, "loss_scale_streak", i64, {});
  const Value old = factor, streak = weft::where(is_finite, counter + 1, 0);
  const Value grows = streak >= options_.growth_interval;
  const Value next = weft::where(grows, minimum(old * 2, 0x1p64), old);
  return group(
      {only_if(is_finite, first, [&] { inner().apply(as_gradients(all), variables, {}, where); }),
       factor.assign(weft::where(is_finite, next, maximum(old / 2, 1))),
       counter.assign(weft::where(grows, 0, streak))});
}

}  // namespace weft
