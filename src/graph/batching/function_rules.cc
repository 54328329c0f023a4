// Where a condition varies, the examples that should sit a function out run it on the values of one
// that should not. So shapes stay as they are, and nothing runs on values that it was guarded from.

#include "graph/batching/function_rules.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/autodiff/paths.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/batching/batching.h"
#include "graph/build/backward.h"
#include "graph/build/function_copy.h"
#include "graph/build/functional.h"
#include "graph/op/function_signature.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

constexpr auto as_added = FunctionBuilder::Order::as_added;

std::vector<Mapped> mapped_as(const Mask& mask, const Values& values) {
  std::vector<Mapped> mapped;
  for (std::size_t i = 0; i < mask.size(); ++i) mapped.push_back({values[i], mask[i]});
  return mapped;
}

// Batches where `mask` says so, which it does wherever they vary.
Values held_as(const Batching& op, const Mask& mask, const std::vector<Mapped>& mapped) {
  Values values;
  for (std::size_t i = 0; i < mask.size(); ++i)
    values.push_back(mask[i] ? op.batch().whole(mapped[i]) : mapped[i].value);
  return values;
}

std::vector<Mapped> run(const Batching& op, const Function& function,
                        const std::vector<Mapped>& arguments) {
  return batch_function(function, arguments, op.batch(), op.variation());
}

// The outputs, if `function` gives them.
Values outputs_from(const Batching& op, const Function& function,
                    const std::vector<Mapped>& arguments) {
  return held_as(op, op.varying_outputs(), run(op, function, arguments));
}

// Whether one example can stand in for another: no list is shorter for one, and no effect is seen.
bool allows_stand_ins(const Batching& op) {
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.varies(i) && is_handle(op.in(i).dtype())) return false;
  }
  return std::ranges::none_of(functions_of(op.node()), [](const FunctionRef& function) {
    return changes(*function, Changes::anything);
  });
}

bool has_fixed_shape(const TensorType& type) {
  return !is_handle(type.dtype) && type.shape.is_static();
}

Value any_of(const Value& flags) {
  return call("Any", {flags, flags.graph().constant(Tensor::scalar(0), {})});
}

// At least one example must take part.
std::vector<Mapped> with_stand_ins(const Batch& batch, const Value& takes_part,
                                   std::vector<Mapped> values) {
  const Value sources = where(takes_part, range(0, batch.size()), argmax(cast(takes_part, i32), 0));
  for (auto& [value, varies] : values) {
    if (!varies) continue;
    const Shape shape = value.shape();
    value = gather(value, sources);
    refine_shape(value, shape);
  }
  return values;
}

Values branches_of_their_own(const Batching& op, const std::vector<Mapped>& arguments) {
  const bool is_if = op.node().op->def.role == Role::branch;
  if (op.rank(0) != 0 || (is_if && op.in(0).dtype() != boolean) || !allows_stand_ins(op) ||
      !std::ranges::all_of(op.node().outputs, has_fixed_shape)) {
    throw NeedsLoop();
  }
  const std::vector<FunctionRef> functions = producing_functions(op.node());
  const int last = static_cast<int>(functions.size()) - 1;
  const Value index =
      is_if ? cast(logical_not(op.in(0)), i32) : where(op.in(0) < 0, last, minimum(op.in(0), last));
  Values outputs;
  for (const TensorType& type : op.node().outputs) {
    const Value zero = op.graph().constant(Tensor(type.dtype, Shape()), {});
    outputs.push_back(op.batch().whole({broadcast_to(zero, type.shape.dims())}));
  }
  for (int branch = 0; branch <= last; ++branch) {
    const Value is_chosen = equal(index, branch);
    const auto take = [&] {
      Values results =
          outputs_from(op, *functions[branch], with_stand_ins(op.batch(), is_chosen, arguments));
      for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = call("Select", {is_chosen, results[i], outputs[i]});
      return results;
    };
    outputs = add_branches(Role::branch, any_of(is_chosen), {take, [&] { return outputs; }},
                           as_added, {});
  }
  return outputs;
}

// A last variable tells which examples go on.
Values loop_until_all_end(const Batching& op, Values initial, std::vector<TensorType> types) {
  const Function& condition = *op.attr<FunctionRef>("cond");
  const Function& body = *op.attr<FunctionRef>("body");
  const Mask& mask = op.varying_outputs();
  const TensorType& verdict = condition.results[0].type();
  if (verdict.dtype != boolean || verdict.shape.rank() != 0 || !allows_stand_ins(op))
    throw NeedsLoop();
  Dims changing;
  for (int i = 0; i < op.output_count(); ++i) {
    if (forwarded_parameter(body, i) == i) continue;
    if (!has_fixed_shape(op.node().outputs[i])) throw NeedsLoop();
    changing.push_back(i);
  }
  const auto goes_on = [&](const Values& variables) {
    return op.batch().whole(run(op, condition, mapped_as(mask, variables))[0]);
  };
  initial.push_back(goes_on(initial));
  types.push_back(op.batch().type(verdict));
  const auto step = [&](Values variables) {
    const Value is_active = variables.back();
    const Values next =
        outputs_from(op, body, with_stand_ins(op.batch(), is_active, mapped_as(mask, variables)));
    for (const int64_t i : changing)
      variables[i] = call("Select", {is_active, next[i], variables[i]});
    variables.back() = logical_and(is_active, goes_on(variables));
    return variables;
  };
  Values last = add_loop(initial, types,
                         [](const Values& variables) { return Values{any_of(variables.back())}; },
                         step, as_added, {});
  last.pop_back();
  return last;
}

// A value that the examples share gets the sum of their gradients.
FunctionRef batched_gradient(const Batching& op, const Function& gradient, const Values& inputs) {
  const Mask& mask = op.varying_outputs();
  FunctionBuilder builder(op.graph(), gradient.name);
  const Values parameters = add_parameters(builder, types_of(inputs));
  const Batch batch(parameters[0]);
  Values results;
  for (const Mapped& result :
       batch_function(gradient, mapped_as(mask, parameters), batch, op.variation())) {
    const Value each = batch.whole(result);
    if (is_handle(each.dtype())) throw NeedsLoop();
    results.push_back(mask[results.size() + 1] ? each : sum(each, {.axes = Dims{0}}));
  }
  return builder.finish(results);
}

}  // namespace

Values batch_call(const Batching& op) {
  return outputs_from(op, *op.attr<FunctionRef>("f"), op.mapped());
}

Values batch_branches(const Batching& op) {
  const std::vector<Mapped> arguments(op.mapped().begin() + 1, op.mapped().end());
  if (op.varies(0)) return branches_of_their_own(op, arguments);
  std::vector<BuildBranch> branches;
  for (const FunctionRef& function : producing_functions(op.node()))
    branches.emplace_back([&, function] { return outputs_from(op, *function, arguments); });
  return add_branches(op.node().op->def.role, op.in(0), branches, as_added, {});
}

Values batch_loop(const Batching& op) {
  const Function& condition = *op.attr<FunctionRef>("cond");
  const Mask& mask = op.varying_outputs();
  const Values initial = held_as(op, mask, op.mapped());
  std::vector<TensorType> types = op.node().outputs;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (mask[i]) types[i] = op.batch().type(types[i]);
  }
  if (op.variation().of_results(condition, mask)[0]) return loop_until_all_end(op, initial, types);
  return add_loop(
      initial, types,
      [&](const Values& variables) {
        return Values{run(op, condition, mapped_as(mask, variables))[0].value};
      },
      [&](const Values& variables) {
        return outputs_from(op, *op.attr<FunctionRef>("body"), mapped_as(mask, variables));
      },
      as_added, {});
}

Values batch_copy(const Batching& op) {
  if (!has_own_gradient(op.node())) return op.apply(op.ins());
  const Function* gradient = custom_gradient_of(op.node());
  if (!gradient || is_handle(op.out_dtype())) throw NeedsLoop();
  const Values inputs = held_as(op, op.varying_outputs(), op.mapped());
  return op.apply(inputs,
                  {{custom_gradient_hint, make_attr(batched_gradient(op, *gradient, inputs))}});
}

}  // namespace weft
