// A loop's gradient is a second loop that runs as often. The first one counts its iterations, and
// pushes what the second one needs onto lists.

#include <algorithm>
#include <map>

#include "graph/autodiff/function_gradients.h"
#include "graph/autodiff/paths.h"
#include "graph/autodiff/row_gradients.h"
#include "graph/autodiff/split_function.h"
#include "graph/build/functional.h"
#include "graph/ir/hints.h"
#include "graph/op/function_signature.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// The variables that lie on a path from an output with a gradient to an input that is wanted,
// through any number of iterations.
std::vector<bool> active_variables(const Backward& op, const Function& body) {
  std::vector<Output> ends;
  std::vector<Output> starts;
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.has_dy(i)) ends.push_back({body.parameters[i], 0});
    if (op.wants(i)) starts.push_back({body.parameters[i], 0});
  }
  GradientPaths paths(ends, &body);
  paths.restrict_to(starts);
  std::vector<bool> is_active;
  for (Node* parameter : body.parameters) is_active.push_back(paths.contains({parameter, 0}));
  return is_active;
}

// The other input of the `op_name` node that makes a variable's next value from its last, if any.
Output update_of(const Function& body, int variable, std::string_view op_name) {
  const Node& node = *through_identities(body.results[variable]).node;
  const bool matches = node.is(op_name) && !node.defect &&
                       through_identities(node.inputs[0]).node == body.parameters[variable];
  return matches ? through_identities(node.inputs[1]) : Output();
}

bool counts_iterations(const Function& body, int variable) {
  const TensorType& type = body.parameters[variable]->outputs[0];
  const Output step = update_of(body, variable, "AddV2");
  if (type.dtype != i32 || type.shape.rank() != 0 || !step.node) return false;
  const Tensor* value = constant_value(step);
  return value && value->shape().rank() == 0 && value->item<int>() == 1;
}

Value constant(Graph graph, int value) { return graph.constant(Tensor::scalar(value)); }

Value element_shape_for(Graph graph, const TensorType& element) {
  return element.shape.has_rank() ? graph.constant(Tensor::of(element.shape.dims()))
                                  : constant(graph, -1);
}

Value empty_list_for(Graph graph, const TensorType& element) {
  return call("EmptyTensorList", {element_shape_for(graph, element), constant(graph, -1)},
              {{"element_dtype", element.dtype}});
}

// What the forward loop keeps for the backward one.
struct Tape {
  Value iterations;
  // By the position of a result of the body's forward half, a list of its values.
  std::map<int, Value> lists;
  Values reads;
};

// Finds the variables that keep the tape already, and gives the loop those that it lacks.
class TapeRecorder {
 public:
  TapeRecorder(const Backward& op, const SplitFunction& split)
      : op_(op), split_(split), own_count_(op.input_count()) {
    const Function& body = *split.forward;
    std::map<Output, int> list_of_value;
    for (int i = 0; i < own_count_; ++i) {
      if (counts_iterations(body, i)) counter_ = i;
      list_of_value.emplace(update_of(body, i, "TensorListPushBack"), i);
    }
    const auto keep = [&](int result) {
      if (result < 0 || lists_.contains(result)) return;
      const auto found = list_of_value.find(through_identities(body.results[result]));
      const bool is_new = found == list_of_value.end();
      lists_[result] = is_new ? own_count_ + int(pushed_.size()) : found->second;
      if (is_new) pushed_.push_back(result);
    };
    for (const SplitFunction::Saved& saved : split.saved) {
      keep(saved.value);
      keep(saved.deadness);
    }
    for (const int parameter : split.reads) {
      if (std::ranges::count(read_handles_, parameter) == 0) read_handles_.push_back(parameter);
    }
  }

  // The new variables are the lists, the values of the reads, and a counter.
  Tape record() const {
    const bool is_complete = pushed_.empty() && read_handles_.empty() && counter_ >= 0;
    const Values outputs = is_complete ? op_.outs() : extend();
    Tape tape{counter_ < 0 ? outputs.back() : outputs[counter_] - op_.in(counter_)};
    for (const auto& [result, variable] : lists_) tape.lists[result] = outputs[variable];
    for (const int parameter : split_.reads) {
      const auto position = std::ranges::find(read_handles_, parameter) - read_handles_.begin();
      tape.reads.push_back(outputs[own_count_ + pushed_.size() + position]);
    }
    return tape;
  }

 private:
  // A node's inputs come before it, so the new variables start inside a call around the loop.
  Values extend() const {
    const bool has_state = touches_state(op_.node());
    FunctionRef wrapper;
    {
      FunctionBuilder builder(op_.graph(), "recorded_loop", FunctionBuilder::Order::by_edges);
      const Values initial = initial_values(add_parameters(builder, types_of(op_.ins())));
      std::vector<TensorType> types = types_of(initial);
      std::ranges::copy(op_.node().outputs, types.begin());
      Attrs attrs = op_.attrs({"parallel_iterations", converted_loop_hint});
      attrs.emplace_back("output_shapes", shapes_of(types));
      attrs.emplace_back("cond", make_attr(adapted_function(
                                     op_.graph(), *op_.attr<FunctionRef>("cond"), types,
                                     [](const Values&, Values results) { return results; })));
      attrs.emplace_back(
          "body", make_attr(adapted_function(op_.graph(), *split_.forward, types,
                                             [&](const Values& variables, const Values& results) {
                                               return next_values(variables, results);
                                             })));
      wrapper = builder.finish(apply(has_state ? "While" : "StatelessWhile", initial, attrs));
    }
    return extend_forward_node(
        op_, has_state ? "StatefulPartitionedCall" : "PartitionedCall",
        {{"f", make_attr(wrapper)}, {"Tout", dtypes_of(types_of(wrapper->results))}});
  }

  Values initial_values(const Values& own) const {
    Graph graph = op_.graph();
    Values initial = own;
    for (const int result : pushed_) {
      initial.push_back(empty_list_for(graph, split_.forward->results[result].type()));
    }
    if (!read_handles_.empty()) {
      // Inside the loop, a read came after all of the loop's inputs.
      const auto after = graph.after({call("IdentityN", own)});
      for (const int handle : read_handles_) {
        initial.push_back(call("ReadVariableOp", {own[handle]}, {{"dtype", read_dtype(handle)}}));
      }
    }
    if (counter_ < 0) initial.push_back(constant(graph, 0));
    return initial;
  }

  DType read_dtype(int handle) const {
    const auto from_end = split_.reads.end() - std::ranges::find(split_.reads, handle);
    return (*(split_.backward->parameters.end() - from_end))->outputs[0].dtype;
  }

  Values next_values(const Values& variables, const Values& results) const {
    Values next = variables;
    std::copy_n(results.begin(), own_count_, next.begin());
    for (const int result : pushed_) {
      Value& list = next[lists_.at(result)];
      list = call("TensorListPushBack", {list, results[result]});
    }
    if (counter_ < 0) next.back() = next.back() + 1;
    return next;
  }

  const Backward& op_;
  const SplitFunction& split_;
  int own_count_;
  int counter_ = -1;
  // The variable that keeps each saved result.
  std::map<int, int> lists_;
  // The saved results that need a new one.
  std::vector<int> pushed_;
  std::vector<int> read_handles_;
};

// How the backward loop holds the gradient of one of the forward loop's variables. An invariant's
// is the sum over the iterations, and a table's is two lists, of each one's indices and rows, and
// the place in them. They are filled by place, and not pushed, so that the loop can be a scan.
class CarriedGradient {
 public:
  // Adds to the variables of the backward loop.
  CarriedGradient(const Backward& op, const SplitRequest& request, int input, Output in_body,
                  const Value& iterations, Values& initial, std::vector<TensorType>& types)
      : op_(op),
        input_(input),
        is_invariant_(request.is_invariant[input]),
        is_rows_(is_invariant_ && prefers_rows(op.in(input)) && has_rows(in_body)),
        position_(initial.size()) {
    TensorType type = gradient_type(request.parameter_types[input]);
    if (!is_rows_) {
      type.dtype = initial.emplace_back(op.dy(input)).dtype();
      types.push_back(type);
      return;
    }
    const SparseRows none = rows_for(op.in(input), {});
    for (const Value& part : {none.indices, none.rows}) {
      const Shape shape = joined({{dynamic}, subrange(part.shape().dims(), 1)});
      initial.push_back(call("TensorListReserve",
                             {element_shape_for(op.graph(), {part.dtype(), shape}), iterations},
                             {{"element_dtype", part.dtype()}}));
      types.push_back(GraphAccess::output(initial.back()).type());
    }
    initial.push_back(iterations - 1);
    types.push_back({i32, Shape()});
  }

  int input() const { return input_; }
  // What an iteration starts from.
  Value seed(const Values& variables) const {
    return is_invariant_ ? Value() : variables[position_];
  }

  void take(const Value& found, Values& variables) const {
    Value* const own = &variables[position_];
    if (!is_rows_) {
      *own = is_invariant_ ? call("AddN", {*own, found}) : found;
      return;
    }
    const SparseRows sparse = rows_for(op_.in(input_), found);
    own[0] = call("TensorListSetItem", {own[0], own[2], sparse.indices});
    own[1] = call("TensorListSetItem", {own[1], own[2], sparse.rows});
    own[2] = own[2] - 1;
  }

  Value result(const Values& variables) const {
    if (!is_rows_) return variables[position_];
    const auto joined_list = [&](std::size_t position) {
      const DType dtype = GraphAccess::output(variables[position]).type().content->dtype;
      return call("TensorListConcat", {variables[position]}, {{"element_dtype", dtype}});
    };
    const Value total =
        row_gradient({joined_list(position_), joined_list(position_ + 1)}, op_.in(input_));
    return op_.has_dy(input_) ? call("AddN", {op_.dy(input_), total}) : total;
  }

 private:
  const Backward& op_;
  int input_;
  bool is_invariant_, is_rows_;
  std::size_t position_;
};

// Its variables are the iterations that are left, the gradients of `split.differentiated`, and the
// tape's lists. It replaces those of `gradients`.
void add_backward_loop(const Backward& op, const SplitFunction& split, const SplitRequest& request,
                       const Tape& tape, Values& gradients) {
  Values initial{tape.iterations};
  std::vector<TensorType> types{{i32, Shape()}};
  std::vector<CarriedGradient> carried;
  for (const int i : split.differentiated)
    carried.emplace_back(op, request, i, split.backward->results[carried.size()], tape.iterations,
                         initial, types);
  for (const auto& [result, list] : tape.lists) {
    initial.push_back(list);
    types.push_back(GraphAccess::output(list).type());
  }

  const auto body = [&](Values variables) {
    variables[0] = variables[0] - 1;
    std::map<int, Value> popped;
    auto list = variables.end() - std::ssize(tape.lists);
    for (const auto& entry : tape.lists) {
      const DType dtype = split.forward->results[entry.first].type().dtype;
      const Values both =
          apply("TensorListPopBack", {*list, constant(op.graph(), -1)}, {{"element_dtype", dtype}});
      *list++ = both[0];
      popped[entry.first] = both[1];
    }
    Values incoming(op.input_count());
    for (const CarriedGradient& each : carried) incoming[each.input()] = each.seed(variables);
    const Values found = add_backward_half(
        split, op.ins(), incoming, [&](int result) { return popped.at(result); }, tape.reads);
    for (const CarriedGradient& each : carried) each.take(found[each.input()], variables);
    return variables;
  };
  const Values last =
      add_loop(initial, types, [](const Values& variables) -> Values { return {variables[0] > 0}; },
               body, FunctionBuilder::Order::by_edges, {});
  for (const CarriedGradient& each : carried) gradients[each.input()] = each.result(last);
}

}  // namespace

Values loop_gradient(const Backward& op) {
  const FunctionRef body = op.attr<FunctionRef>("body");
  SplitRequest request{.parameter_types = op.node().outputs,
                       .seeds = Values(op.input_count()),
                       .is_wanted = active_variables(op, *body)};
  Values gradients(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) {
    request.is_invariant.push_back(forwarded_parameter(*body, i) == i);
    // An invariant needs no zeros, which would make a table's gradient dense.
    if (request.is_wanted[i] && (op.has_dy(i) || !request.is_invariant[i])) gradients[i] = op.dy(i);
    if (!request.is_invariant[i]) request.seeds[i] = gradients[i];
  }
  if (std::ranges::none_of(request.seeds, &Value::operator bool)) return gradients;

  const SplitFunction split = split_function(op, *body, request);
  add_backward_loop(op, split, request, TapeRecorder(op, split).record(), gradients);
  return gradients;
}

}  // namespace weft
