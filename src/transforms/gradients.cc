#include "weft/gradients.h"

#include "core/text.h"
#include "graph/autodiff/differentiate.h"
#include "graph/autodiff/paths.h"
#include "graph/builder.h"
#include "weft/ops/array.h"

namespace weft {
namespace {

[[noreturn]] void refuse(const std::string& message, Location where) {
  throw Error(Code::invalid_argument, message, {}, where);
}

void require_differentiable(const Value& value, const Graph& graph, Location where) {
  if (value.graph() != graph) refuse(cat(quote(value.name()), " belongs to another graph"), where);
  const Output output = GraphAccess::output(value);
  if (output.node->defect) throw blame(*output.node, *output.node->defect);
  const DType dtype = gradient_type(output.type()).dtype;
  if (!is_float(dtype) && dtype != DType::variant) {
    refuse(cat("only floats have gradients, and ", quote(value.name()), " is ",
               dtype == DType::unknown ? value.dtype() : dtype),
           where);
  }
}

Values pull_back(const Values& ys, const Values& seeds, const Values& xs, Location where) {
  Graph graph = ys[0].graph();
  for (const Value& x : xs) require_differentiable(x, graph, where);
  const auto at_caller = graph.attribute_to(where);
  Values gradients = differentiate(ys, seeds, xs);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (!gradients[i]) gradients[i] = zero_gradient(xs[i]);
  }
  return gradients;
}

}  // namespace

WithRespectTo::WithRespectTo(const Variables& xs) {
  for (const Variable& x : xs) values_.push_back(x.handle());
}

WithRespectTo::WithRespectTo(std::initializer_list<Item> xs) {
  for (const Item& x : xs) values_.push_back(x.value);
}

Values gradients(const Value& y, const WithRespectTo& xs, Location where) {
  require_differentiable(y, y.graph(), where);
  return pull_back({y}, {ones_like(y, where)}, xs.values(), where);
}

Values vector_jacobian_product(const Values& ys, const WithRespectTo& xs, const Values& vectors,
                               Location where) {
  if (ys.empty() || ys.size() != vectors.size()) {
    refuse(cat("needs one vector for each of one or more values, got ", vectors.size(), " for ",
               ys.size()),
           where);
  }
  Values seeds;
  for (std::size_t i = 0; i < ys.size(); ++i) {
    const Value& y = ys[i];
    const Value& vector = vectors[i];
    require_differentiable(y, ys[0].graph(), where);
    if (vector.dtype() != y.dtype() || !vector.shape().compatible_with(y.shape())) {
      refuse(cat("the vector for ", quote(y.name()), " must be ", y.dtype(), y.shape(), ", got ",
                 vector.dtype(), vector.shape()),
             where);
    }
    // AddN checks the sizes that are not known yet.
    const bool is_checked = y.shape().is_static() && y.shape() == vector.shape();
    seeds.push_back(is_checked ? vector : call("AddN", {vector, zeros_like(y, where)}, {}, where));
  }
  return pull_back(ys, seeds, xs.values(), where);
}

Values hessian_vector_product(const Value& y, const WithRespectTo& xs, const Values& vectors,
                              Location where) {
  return vector_jacobian_product(gradients(y, xs, where), xs, vectors, where);
}

Variables trainable_variables(const Value& y) {
  const Output end = GraphAccess::output(y);
  const GradientPaths paths({&end, 1});
  Variables reached;
  for (const Variable& variable : y.graph().variables()) {
    if (variable.trainable() && paths.contains(GraphAccess::output(variable.handle())) &&
        is_float(variable.dtype())) {
      reached.push_back(variable);
    }
  }
  return reached;
}

}  // namespace weft
