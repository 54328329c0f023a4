#include "weft/gradients.h"

#include "core/text.h"
#include "graph/autodiff/differentiable.h"
#include "graph/autodiff/differentiate.h"
#include "graph/autodiff/forward.h"
#include "graph/autodiff/paths.h"
#include "graph/build/function_copy.h"
#include "graph/build/functional.h"
#include "graph/op/blame.h"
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
  if (!is_differentiable(dtype) && dtype != DType::variant) {
    refuse(cat("only floats have gradients, and ", quote(value.name()), " is ",
               dtype == DType::unknown ? value.dtype() : dtype),
           where);
  }
}

void require_gradient_of(const Value& x, const Value& given, const char* what, Location where) {
  const TensorType type = gradient_type(GraphAccess::output(x).type());
  if (given.dtype() == type.dtype && given.shape().compatible_with(type.shape)) return;
  refuse(cat("the ", what, " for ", quote(x.name()), " must be ", type.dtype, type.shape, ", got ",
             given.dtype(), given.shape()),
         where);
}

Value checked_vector(const Value& x, const Value& vector, Location where) {
  require_gradient_of(x, vector, "vector", where);
  const Shape shape = gradient_type(GraphAccess::output(x).type()).shape;
  if (shape.is_static() && shape == vector.shape()) return vector;
  // AddN checks the sizes that are not known yet.
  const auto at_caller = x.graph().attribute_to(where);
  return call("AddN", {vector, zero_gradient(x)});
}

Values pull_back(const Values& ys, const Values& seeds, const Values& xs, Location where) {
  Graph graph = ys[0].graph();
  for (const Value& x : xs) require_differentiable(x, graph, where);
  const auto at_caller = graph.attribute_to(where);
  Values gradients = differentiate(ys, seeds, xs);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const Node& node = *GraphAccess::output(xs[i]).node;
    // A variable becomes a new read each time that it is used as a value.
    if (!gradients[i] && node.is("ReadVariableOp"))
      gradients[i] = differentiate(ys, seeds, {GraphAccess::value(node.inputs[0])})[0];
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
    require_differentiable(ys[i], ys[0].graph(), where);
    seeds.push_back(checked_vector(ys[i], vectors[i], where));
  }
  return pull_back(ys, seeds, xs.values(), where);
}

Values jacobian_vector_product(const Values& ys, const WithRespectTo& xs, const Values& vectors,
                               Location where) {
  if (ys.empty() || xs.values().size() != vectors.size()) {
    refuse(cat("needs one or more values, and one vector for each of ", xs.values().size(),
               " inputs, got ", ys.size(), " and ", vectors.size()),
           where);
  }
  Graph graph = ys[0].graph();
  const auto at_caller = graph.attribute_to(where);
  std::vector<Output> ends;
  for (const Value& y : ys) {
    require_differentiable(y, graph, where);
    ends.push_back(GraphAccess::output(y));
  }
  const GradientPaths paths(ends);
  Values sources = xs.values(), tangents;
  for (Value& x : sources) {
    require_differentiable(x, graph, where);
    tangents.push_back(checked_vector(x, vectors[tangents.size()], where));
    // As in `pull_back`, a read that is not used stands for its variable.
    const Output output = GraphAccess::output(x);
    if (output.node->is("ReadVariableOp") && !paths.contains(output))
      x = GraphAccess::value(output.node->inputs[0]);
  }
  Values found = push_forward(ys, sources, tangents);
  for (std::size_t i = 0; i < ys.size(); ++i) {
    if (!found[i]) found[i] = zero_gradient(ys[i]);
  }
  return found;
}

Values hessian_vector_product(const Value& y, const WithRespectTo& xs, const Values& vectors,
                              Location where) {
  return vector_jacobian_product(gradients(y, xs, where), xs, vectors, where);
}

Value custom_gradient(const Value& y, const WithRespectTo& xs,
                      const std::function<Values(const Value& dy)>& gradient, Location where) {
  const Graph graph = y.graph();
  require_differentiable(y, graph, where);
  for (const Value& x : xs.values()) require_differentiable(x, graph, where);
  if (!gradient) refuse("the gradient is an empty function", where);
  Values inputs{y};
  inputs.insert(inputs.end(), xs.values().begin(), xs.values().end());
  std::shared_ptr<Function> function;
  {
    FunctionBuilder builder(graph, "custom_gradient");
    const Values parameters = add_parameters(builder, types_of(inputs));
    Values results = gradient(parameters[0]);
    if (results.size() != xs.values().size()) {
      refuse(cat("the gradient must give ", xs.values().size(), " values, got ", results.size()),
             where);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i]) results[i] = zero_gradient(parameters[i + 1]);
      require_gradient_of(xs.values()[i], results[i], "gradient", where);
    }
    function = builder.finish(results);
    inputs.insert(inputs.end(), builder.captures().begin(), builder.captures().end());
  }
  make_names_unique(*function);
  return call("IdentityN", inputs, {{custom_gradient_hint, make_attr(function)}}, where);
}

Variables trainable_variables(const Value& y) {
  const Output end = GraphAccess::output(y);
  const GradientPaths paths({&end, 1});
  Variables reached;
  for (const Variable& variable : y.graph().variables()) {
    if (variable.trainable() && paths.contains(GraphAccess::output(variable.handle())) &&
        is_differentiable(variable.dtype())) {
      reached.push_back(variable);
    }
  }
  return reached;
}

}  // namespace weft
