#include "weft/weight_average.h"

#include "train/optimizers/variable_checks.h"
#include "weft/init.h"
#include "weft/ops/math.h"

namespace weft {

WeightAverage::WeightAverage(const Variables& variables, WeightAverageOptions options,
                             Location where)
    : options_(options) {
  train::expect_fraction(options.decay, "decay", where);
  train::expect(!variables.empty(), "there is no variable to average", where);
  Graph graph = variables[0].graph();
  train::check_variables(variables, graph, where);
  const auto blame = graph.attribute_to(where);
  const auto scope = graph.scope("average");
  updates_ = graph.variable("updates", Tensor::scalar<std::int64_t>(0));
  is_swapped_ = graph.variable("is_swapped", Tensor::scalar(false));
  for (const Variable& variable : variables) {
    const auto on = beside(variable);
    const auto state = [&](const char* name, DType dtype) {
      return graph.variable(variable.name() + name, variable.shape(), init::zeros(),
                            {dtype, false});
    };
    const DType wide = train::statistics_dtype(variable.dtype());
    Entry& entry = entries_.emplace_back(Entry{variable, state("/value", wide)});
    entry.set_aside =
        wide == variable.dtype() ? entry.average : state("/set_aside", variable.dtype());
  }
}

Effect WeightAverage::update(const Effects& first, Location where) const {
  Graph graph = updates_.graph();
  const auto blame = graph.attribute_to(where);
  const auto scope = graph.scope("average");
  const std::string complaint = "the average of the weights is swapped in; run swap_out first";
  const Effect check =
      graph.effect("Assert", {logical_not(is_swapped_), graph.constant(Tensor::scalar(complaint))});
  const auto after_check = graph.after({check});
  const auto after_first = graph.after(first);
  const Value updates = updates_, count = cast(updates, f64);
  const Value later = options_.warm_up ? minimum((1 + count) / (10 + count), options_.decay)
                                       : graph.constant(Tensor::scalar(options_.decay));
  const Value decay = weft::where(updates > 0, later, 0);
  Effects writes{updates_.assign(updates + 1)};
  for (const Entry& entry : entries_) {
    const auto on = beside(entry.variable);
    const DType dtype = entry.average.dtype();
    // One less the decay is taken in f64, where it loses no digits.
    const Value share = cast(1 - decay, dtype);
    writes.push_back(
        entry.average.assign_add((cast(entry.variable, dtype) - entry.average) * share));
  }
  return group(writes);
}

Effect WeightAverage::swap_in(Location where) const { return swap(true, where); }
Effect WeightAverage::swap_out(Location where) const { return swap(false, where); }

Effect WeightAverage::swap(bool inwards, Location where) const {
  Graph graph = updates_.graph();
  const auto blame = graph.attribute_to(where);
  const auto scope = graph.scope("average");
  const Value was_swapped = is_swapped_;
  const Value is_due = inwards ? logical_and(logical_not(was_swapped), updates_ > 0) : was_swapped;
  Effects writes{is_swapped_.assign(not_equal(was_swapped, is_due))};
  for (const auto& [variable, average, set_aside] : entries_) {
    const auto on = beside(variable);
    const Value now = variable, aside = set_aside;
    const Value next = inwards ? cast(average, variable.dtype()) : aside;
    const auto after = graph.after({now, aside, next});
    writes.push_back(variable.assign(weft::where(is_due, next, now)));
    writes.push_back(set_aside.assign(weft::where(is_due, now, aside)));
  }
  return group(writes);
}

}  // namespace weft
