#include "graph/build/functional.h"

#include <algorithm>

#include "core/text.h"
#include "graph/build/function_copy.h"

namespace weft {
namespace {

// Builds functions that all take the same captures, after their own parameters.
class Siblings {
 public:
  Siblings(const Graph& graph, FunctionBuilder::Order order) : graph_(graph), order_(order) {}

  void build(std::string_view name, const std::vector<TensorType>& types, const BuildBody& body) {
    FunctionBuilder builder(graph_, name, order_);
    const Values parameters = add_parameters(builder, types);
    for (const Value& value : captures_) builder.capture(value);
    const std::shared_ptr<Function> function = builder.finish(body(parameters));
    for (std::size_t i = captures_.size(); i < builder.captures().size(); ++i) {
      const Value& value = captures_.emplace_back(builder.captures()[i]);
      for (const auto& earlier : functions_) {
        append_parameter(*earlier, GraphAccess::output(value).type(),
                         GraphAccess::state(graph_).registry);
      }
    }
    functions_.push_back(function);
  }

  const Values& captures() const { return captures_; }
  Function& operator[](int index) const { return *functions_[index]; }

  std::vector<FunctionRef> finish() const {
    for (const auto& function : functions_) make_names_unique(*function);
    return {functions_.begin(), functions_.end()};
  }

  // What TensorFlow's name for the op starts with.
  const char* op_prefix() const {
    const bool has_state = std::ranges::any_of(functions_, [](const auto& function) {
      return std::ranges::any_of(function->nodes, touches_state);
    });
    return has_state ? "" : "Stateless";
  }

 private:
  Graph graph_;
  FunctionBuilder::Order order_;
  Values captures_;
  std::vector<std::shared_ptr<Function>> functions_;
};

}  // namespace

Values add_branches(Role role, const Value& selector, const std::vector<BuildBranch>& branches,
                    FunctionBuilder::Order order, Location where) {
  const bool is_if = role == Role::branch;
  Siblings siblings(selector.graph(), order);
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const std::string name = is_if ? (i == 0 ? "then" : "else") : cat("case_", i);
    siblings.build(name, {}, [&](const Values&) { return branches[i](); });
  }
  const std::vector<FunctionRef> functions = siblings.finish();
  Attrs attrs{{"Tout", dtypes_of(types_of(functions[0]->results))}};
  if (is_if) {
    attrs.emplace_back("then_branch", make_attr(functions[0]));
    attrs.emplace_back("else_branch", make_attr(functions[1]));
  } else {
    attrs.emplace_back("branches", make_attr(functions));
  }
  Node* node = add_node(GraphAccess::state(selector.graph()),
                        cat(siblings.op_prefix(), is_if ? "If" : "Case"),
                        joined_values({selector}, siblings.captures()), std::move(attrs), where);
  set_attr(node->attrs, "output_shapes", shapes_of(node->outputs));
  return outputs_of(node);
}

Values add_loop(const Values& initial, const std::vector<TensorType>& invariants,
                const BuildBody& condition, const BuildBody& body, FunctionBuilder::Order order,
                Location where) {
  const Graph graph = initial[0].graph();
  Siblings siblings(graph, order);
  siblings.build("condition", invariants, condition);
  siblings.build("body", invariants, body);
  // The captures are variables that the body passes on unchanged.
  std::vector<TensorType> types = invariants;
  Function& step = siblings[1];
  for (std::size_t i = invariants.size(); i < step.parameters.size(); ++i) {
    step.results.push_back({step.parameters[i], 0});
    types.push_back(step.results.back().type());
  }
  const std::vector<FunctionRef> functions = siblings.finish();
  Values outputs =
      outputs_of(add_node(GraphAccess::state(graph), cat(siblings.op_prefix(), "While"),
                          joined_values(initial, siblings.captures()),
                          {{"cond", make_attr(functions[0])},
                           {"body", make_attr(functions[1])},
                           {"output_shapes", shapes_of(types)}},
                          where));
  outputs.resize(initial.size());
  return outputs;
}

FunctionRef adapted_function(
    const Graph& graph, const Function& function, const std::vector<TensorType>& parameter_types,
    const std::function<Values(const Values& parameters, Values results)>& adapt) {
  FunctionBuilder builder(graph, function.name, FunctionBuilder::Order::by_edges);
  const Values parameters = add_parameters(builder, parameter_types);
  const Values own(parameters.begin(), parameters.begin() + std::ssize(function.parameters));
  const InlinedFunction copy = inline_function(graph, function, own);
  const std::shared_ptr<Function> adapted = builder.finish(adapt(parameters, copy.results));
  adapted->effects = copy.effects;
  make_names_unique(*adapted);
  return adapted;
}

Values joined_values(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values add_parameters(FunctionBuilder& builder, const std::vector<TensorType>& types) {
  Values parameters;
  for (const TensorType& type : types) parameters.push_back(builder.parameter(type));
  return parameters;
}

std::vector<TensorType> types_of(const Values& values) {
  std::vector<TensorType> types;
  for (const Value& value : values) types.push_back(GraphAccess::output(value).type());
  return types;
}

std::vector<TensorType> types_of(const std::vector<Output>& outputs) {
  std::vector<TensorType> types;
  for (const Output& output : outputs) types.push_back(output.type());
  return types;
}

std::vector<DType> dtypes_of(const std::vector<TensorType>& types) {
  std::vector<DType> dtypes;
  for (const TensorType& type : types) dtypes.push_back(type.dtype);
  return dtypes;
}

Shapes shapes_of(const std::vector<TensorType>& types) {
  Shapes shapes;
  for (const TensorType& type : types) shapes.push_back(type.shape);
  return shapes;
}

}  // namespace weft
