#include "core/text.h"
#include "graph/build/backward.h"
#include "graph/build/functional.h"
#include "graph/ir/types.h"
#include "ops/control/elements.h"
#include "weft/control_flow.h"

namespace weft {
namespace {

constexpr auto as_added = FunctionBuilder::Order::as_added;

template <class... Parts>
void require_at(Location where, bool holds, const Parts&... message) {
  if (!holds) throw Error(Code::invalid_argument, cat(message...), {}, where);
}

void require_scalar(const Value& value, DType dtype, const char* what, Location where) {
  require_at(where, static_cast<bool>(value), what, " is a default-constructed Value");
  require_at(where, value.dtype() == dtype && value.shape().compatible_with({}), what,
             " must be a scalar ", dtype, ", got ", value.dtype(), value.shape());
}

Values branch(Role role, const Value& selector, const std::vector<BuildBranch>& branches,
              Location where) {
  require_at(where, !branches.empty(), "there must be at least one branch");
  std::vector<BuildBranch> checked;
  for (const BuildBranch& build : branches) {
    require_at(where, static_cast<bool>(build), "a branch is an empty function");
    checked.emplace_back([&] {
      Values results = build();
      // Otherwise no step could ask for it.
      require_at(where, !results.empty(), "a branch must give at least one value");
      return results;
    });
  }
  return add_branches(role, selector, checked, as_added, where);
}

std::vector<TensorType> loop_invariants(const Values& initial, const LoopOptions& options,
                                        Location where) {
  std::vector<TensorType> types = types_of(initial);
  if (options.shapes.empty()) return types;
  require_at(where, options.shapes.size() == types.size(), "the loop has ", types.size(),
             " variables, but ", options.shapes.size(), " shapes");
  for (std::size_t i = 0; i < types.size(); ++i) {
    require_at(where, options.shapes[i].compatible_with(types[i].shape), "loop variable ", i,
               " must have the shape ", options.shapes[i], ", but starts as ", types[i].shape);
    types[i].shape = options.shapes[i];
  }
  return types;
}

// `value`, checked as the graph runs for what is not known of it now.
Value held_to(const Shape& shape, const Value& value, Location where) {
  if (common_shape(shape, value.shape()) == shape) return value;
  return call("EnsureShape", {value}, {{"shape", shape}}, where);
}

Value next_value(std::size_t index, const TensorType& invariant, const Value& value,
                 Location where) {
  const TensorType type = GraphAccess::output(value).type();
  require_at(where, type.dtype == invariant.dtype, "loop variable ", index, " is ", invariant.dtype,
             ", but the body gives ", type.dtype);
  require_at(where, type.shape.compatible_with(invariant.shape), "loop variable ", index,
             " has the shape ", invariant.shape, ", but the body gives ", type.shape,
             "; to let it change, give LoopOptions::shapes");
  if (const auto& held = invariant.content) {
    require_at(where,
               type.content && type.content->dtype == held->dtype &&
                   same_type(*held, common_type(*held, *type.content)),
               "loop variable ", index, " holds ", held->dtype, held->shape,
               ", but what the body gives may not");
  }
  return held_to(invariant.shape, value, where);
}

Value element_shape_constant(Graph graph, const Shape& shape, Location where) {
  const Tensor sizes = shape.has_rank() ? Tensor::of(shape.dims()) : Tensor::scalar(dynamic);
  return graph.constant(sizes, where);
}

Value minus_one(const Value& beside, Location where) {
  return beside.graph().constant(Tensor::scalar(-1), where);
}

Attrs element_dtype(const Value& list, Location where) {
  const TensorType& type = GraphAccess::output(list).type();
  require_at(where, type.dtype == DType::variant && type.content, quote(list.name()),
             " is not known to be a list");
  return {{"element_dtype", type.content->dtype}};
}

}  // namespace

Values cond(const Value& condition, const std::function<Values()>& if_true,
            const std::function<Values()>& if_false, Location where) {
  require_scalar(condition, boolean, "the condition", where);
  return branch(Role::branch, held_to({}, condition, where), {if_true, if_false}, where);
}

Value cond(const Value& condition, const std::function<Value()>& if_true,
           const std::function<Value()>& if_false, Location where) {
  require_at(where, if_true && if_false, "a branch is an empty function");
  return cond(
      condition, [&] { return Values{if_true()}; }, [&] { return Values{if_false()}; }, where)[0];
}

Values switch_case(const Value& index, const std::vector<std::function<Values()>>& branches,
                   Location where) {
  require_scalar(index, i32, "the index", where);
  return branch(Role::select, held_to({}, index, where), branches, where);
}

Values while_loop(const Values& initial, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body, const LoopOptions& options,
                  Location where) {
  require_at(where, !initial.empty() && condition && body,
             "a loop needs a variable, a condition and a body");
  const std::vector<TensorType> invariants = loop_invariants(initial, options, where);
  Values first;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    first.push_back(held_to(invariants[i].shape, initial[i], where));
  }
  const auto checked_condition = [&](const Values& variables) -> Values {
    const Value goes_on = condition(variables);
    require_scalar(goes_on, boolean, "the loop's condition", where);
    return {held_to({}, goes_on, where)};
  };
  const auto checked_body = [&](const Values& variables) {
    Values next = body(variables);
    require_at(where, next.size() == variables.size(), "the loop has ", variables.size(),
               " variables, but the body gives ", next.size(), " values");
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = next_value(i, invariants[i], next[i], where);
    }
    return next;
  };
  return add_loop(first, invariants, checked_condition, checked_body, as_added, where);
}

Value empty_list(Graph graph, DType dtype, const Shape& element_shape, Location where) {
  const Value shape = element_shape_constant(graph, element_shape, where);
  return call("EmptyTensorList", {shape, minus_one(shape, where)}, {{"element_dtype", dtype}},
              where);
}

Value list_of_rows(const Value& x, Location where) {
  require_at(where, x.shape().rank() != 0, quote(x.name()), " is a scalar, and has no rows");
  const Value shape = element_shape_constant(x.graph(), without_first_axis(x.shape()), where);
  return call("TensorListFromTensor", {x, shape}, {}, where);
}

Value list_stack(const Value& list, Location where) {
  return call("TensorListStack", {list, minus_one(list, where)}, element_dtype(list, where), where);
}

Value list_size(const Value& list, Location where) {
  return call("TensorListLength", {list}, {}, where);
}

Value list_get(const Value& list, const Operand& index, Location where) {
  return call("TensorListGetItem", {list, index.resolve(list.graph(), i32), minus_one(list, where)},
              element_dtype(list, where), where);
}

Value list_set(const Value& list, const Operand& index, const Value& element, Location where) {
  return call("TensorListSetItem", {list, index.resolve(list.graph(), i32), element}, {}, where);
}

Value list_push(const Value& list, const Value& element, Location where) {
  return call("TensorListPushBack", {list, element}, {}, where);
}

std::pair<Value, Value> list_pop(const Value& list, Location where) {
  const Values both =
      apply("TensorListPopBack", {list, minus_one(list, where)}, element_dtype(list, where), where);
  return {both[0], both[1]};
}

}  // namespace weft
