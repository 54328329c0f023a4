#include "graph/autodiff/split_function.h"

#include <algorithm>
#include <map>

#include "graph/autodiff/liveness.h"
#include "graph/autodiff/residuals.h"
#include "graph/build/function_copy.h"
#include "graph/build/functional.h"
#include "graph/ir/types.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// The results of a forward half, each value once.
class ResultList {
 public:
  explicit ResultList(const Values& own) : values_(own) {
    for (int i = 0; i < std::ssize(own); ++i) positions_.try_emplace(origin(own[i]), i);
  }

  int position_of(const Value& value) {
    const auto [found, is_new] = positions_.try_emplace(origin(value), std::ssize(values_));
    if (is_new) values_.push_back(value);
    return found->second;
  }

  const Values& values() const { return values_; }

 private:
  static Output origin(const Value& value) {
    return through_identities(GraphAccess::output(value));
  }

  Values values_;
  std::map<Output, int> positions_;
};

}  // namespace

// The function and its gradient are built as one, and then cut apart.
SplitFunction split_function(const Backward& op, const Function& function,
                             const SplitRequest& request) {
  FunctionBuilder builder(op.graph(), function.name, FunctionBuilder::Order::by_edges);
  const Values parameters = add_parameters(builder, request.parameter_types);
  const InlinedFunction copy = inline_function(op.graph(), function, parameters);
  Function& whole = current_function(GraphAccess::state(op.graph()));
  const auto forward_count = static_cast<int>(whole.nodes.size());

  Values ys;
  Values seeds;
  for (std::size_t i = 0; i < request.seeds.size(); ++i) {
    if (!request.seeds[i]) continue;
    TensorType type = gradient_type(GraphAccess::output(ys.emplace_back(copy.results[i])).type());
    type.dtype = request.seeds[i].dtype();
    seeds.push_back(builder.parameter(type));
  }
  const Values all_gradients = [&] {
    Values xs;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (request.is_wanted[i]) xs.push_back(parameters[i]);
    }
    return differentiate(ys, seeds, xs, &pass_of(op));
  }();

  SplitFunction split;
  Values gradients;
  for (int i = 0, next = 0; i < std::ssize(parameters); ++i) {
    if (!request.is_wanted[i]) continue;
    const Value& gradient = all_gradients[next++];
    if (!gradient && (request.is_invariant.empty() || request.is_invariant[i])) continue;
    gradients.push_back(gradient ? gradient : zero_gradient(parameters[i]));
    split.differentiated.push_back(i);
  }
  require(builder.captures().empty(), "a gradient inside its function ", quote(function.name),
          " uses a value from outside");

  ResultList results(copy.results);
  // Where a value is both a parameter and saved, the later one counts.
  Values taken = parameters;
  taken.insert(taken.end(), seeds.begin(), seeds.end());
  const Residuals residuals = find_residuals(whole, forward_count, request.is_invariant, gradients);
  for (const auto& [output, may_be_dead] : residuals.saved) {
    const Value& value = taken.emplace_back(GraphAccess::value(output));
    const auto stand_in = [&] {
      return unused_value(op.graph(), GraphAccess::output(value).type());
    };
    const Values kept = may_be_dead ? alive_or(value, stand_in) : Values{value};
    split.saved.push_back({results.position_of(kept[0])});
    if (may_be_dead) split.saved.back().deadness = results.position_of(kept[1]);
  }
  for (const auto& [output, parameter] : residuals.reads) {
    taken.push_back(GraphAccess::value(output));
    split.reads.push_back(parameter);
  }
  split.forward = extract_function(function.name, parameters, results.values(), copy.effects);
  split.backward = extract_function(function.name + "_gradient", taken, gradients, {});
  return split;
}

Values add_backward_half(const SplitFunction& split, const Values& arguments, const Values& seeds,
                         const std::function<Value(int position)>& result, const Values& reads) {
  Values taken = arguments;
  std::ranges::copy_if(seeds, std::back_inserter(taken), &Value::operator bool);
  for (const SplitFunction::Saved& saved : split.saved) {
    const Value value = result(saved.value);
    taken.push_back(
        saved.deadness < 0 ? value : apply("Switch", {value, equal(result(saved.deadness), 0)})[1]);
  }
  taken.insert(taken.end(), reads.begin(), reads.end());
  const Values results = inline_function(arguments[0].graph(), *split.backward, taken).results;
  Values gradients(arguments.size());
  for (std::size_t i = 0; i < results.size(); ++i) gradients[split.differentiated[i]] = results[i];
  return gradients;
}

Value unused_value(Graph graph, const TensorType& type) {
  if (type.dtype == DType::variant) return graph.apply("OptionalNone", {})[0];
  if (type.dtype == DType::resource) {
    return graph.apply("FakeParam", {}, {{"dtype", type.dtype}, {"shape", Shape()}})[0];
  }
  return graph.constant(Tensor(type.dtype, Dims(type.shape.dims().size(), 0)));
}

Values extend_forward_node(const Backward& op, std::string_view op_name, const Attrs& changes) {
  GraphState& graph = GraphAccess::state(op.graph());
  Node& node = *GraphAccess::output(op.out()).node;
  Node extended = node;
  if (!node.is(op_name)) {
    std::erase_if(extended.attrs, [](const auto& attr) { return attr.first != "_class"; });
    extended.op_name = op_name;
    extended.op = &graph.registry.get(op_name);
  }
  for (const auto& [name, attr] : changes) set_attr(extended.attrs, name, attr);
  resolve_signature(extended);
  infer_static_shapes(extended);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    extended.outputs[i] = refined_type(node.outputs[i], extended.outputs[i]);
  }
  if (find_attr(extended.attrs, "output_shapes")) {
    set_attr(extended.attrs, "output_shapes", shapes_of(extended.outputs));
  }
  std::swap(node, extended);
  // Value::shape has handed out references into the node as it was.
  graph.functions.emplace_back(std::make_shared<Function>())->add(std::move(extended));
  return outputs_of(&node);
}

}  // namespace weft
