#include "train/optimizers/gradient_sum.h"

#include "train/optimizers/rows.h"
#include "weft/init.h"
#include "weft/ops/array.h"

namespace weft::train {
namespace {

Effect fill_rows(const Variable& table, const Value& indices, bool value) {
  Graph graph = table.graph();
  return set_rows(table, indices, graph.constant(Tensor::scalar(value).cast(table.dtype())));
}

}  // namespace

Effect GradientSum::add(const Value& gradient) const {
  const Effect added = add_gradient(total, gradient);
  if (!is_used) return added;
  return group({added, fill_rows(is_used, sparse_rows(gradient).value().indices, true)});
}

Value GradientSum::read() const {
  const auto on = beside(total);
  if (!is_used) return total;
  const Value indices = reshape(nonzero(is_used), {-1});
  return gradient_of_rows({indices, read_rows(total, indices)}, total);
}

Effect GradientSum::clear(const Value& sum) const {
  const auto on = beside(total);
  Effects awaited;
  await_gradient(sum, awaited);
  const auto after = total.graph().after(awaited);
  if (!is_used) return total.assign(0);
  const Value indices = sparse_rows(sum).value().indices;
  return group({fill_rows(total, indices, false), fill_rows(is_used, indices, false)});
}

GradientSum new_gradient_sum(const std::string& name, const Variable& variable, bool keeps_rows) {
  Graph graph = variable.graph();
  const auto on = beside(variable);
  GradientSum sum{graph.variable(name, variable.shape(), init::zeros(), {variable.dtype(), false})};
  if (keeps_rows)
    sum.is_used =
        graph.variable(name + "_is_used", {variable.shape()[0]}, init::zeros(), {boolean});
  return sum;
}

}  // namespace weft::train
