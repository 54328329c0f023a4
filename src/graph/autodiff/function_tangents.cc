#include "graph/autodiff/function_tangents.h"

#include "graph/autodiff/forward.h"
#include "graph/autodiff/paths.h"
#include "graph/build/backward.h"
#include "graph/build/function_copy.h"
#include "graph/build/functional.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

constexpr auto by_edges = FunctionBuilder::Order::by_edges;

// Adds a copy of `function`, and gives its results and then the tangents of those `wanted`.
// `tangents` has an entry for each argument, perhaps empty.
Values run_with_tangents(const Function& function, Values arguments, const Values& tangents,
                         const Dims& wanted) {
  const Graph graph = arguments[0].graph();
  Dims moving;
  for (int i = 0; i < std::ssize(tangents); ++i) {
    if (!tangents[i]) continue;
    moving.push_back(i);
    arguments.push_back(tangents[i]);
  }
  const FunctionRef both = adapted_function(
      graph, function, types_of(arguments), [&](const Values& parameters, Values results) {
        Values xs, ys;
        for (const int64_t i : moving) xs.push_back(parameters[i]);
        for (const int64_t i : wanted) ys.push_back(results[i]);
        const Values found =
            push_forward(ys, xs, {parameters.end() - std::ssize(xs), parameters.end()});
        for (std::size_t i = 0; i < ys.size(); ++i)
          results.push_back(found[i] ? found[i] : zero_gradient(ys[i]));
        return results;
      });
  return inline_function(graph, *both, arguments).results;
}

Dims wanted_outputs(const Forward& op) {
  Dims wanted;
  for (int i = 0; i < op.output_count(); ++i) {
    if (op.wants(i)) wanted.push_back(i);
  }
  return wanted;
}

// The tangents of the wanted outputs, if `function` gives them.
Values tangents_through(const Forward& op, const Function& function) {
  const int first = selector_count(op.node());
  const Values both =
      run_with_tangents(function, {op.ins().begin() + first, op.ins().end()},
                        {op.dxs().begin() + first, op.dxs().end()}, wanted_outputs(op));
  return {both.begin() + op.output_count(), both.end()};
}

// `count` values, with the last of `values` at `positions`.
Values spread_out(const Values& values, const Dims& positions, int count) {
  Values all(count);
  auto next = values.end() - std::ssize(positions);
  for (const int64_t position : positions) all[position] = *next++;
  return all;
}

// The variables that a tangent reaches in some iteration, on its way to an output that is wanted.
Dims moving_variables(const Forward& op, const Function& body) {
  std::vector<Output> ends, starts;
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.wants(i)) ends.push_back({body.parameters[i], 0});
    if (op.has_dx(i)) starts.push_back({body.parameters[i], 0});
  }
  GradientPaths paths(ends, &body);
  paths.restrict_to(starts);
  Dims moving;
  for (int i = 0; i < op.input_count(); ++i) {
    if (paths.contains({body.parameters[i], 0})) moving.push_back(i);
  }
  return moving;
}

}  // namespace

Values call_tangent(const Forward& op) {
  return spread_out(tangents_through(op, *op.attr<FunctionRef>("f")), wanted_outputs(op),
                    op.output_count());
}

Values branch_tangent(const Forward& op) {
  if (op.input_count() == 1) return Values(op.output_count());
  std::vector<BuildBranch> branches;
  for (const FunctionRef& function : producing_functions(op.node()))
    branches.emplace_back([&op, function] { return tangents_through(op, *function); });
  return spread_out(add_branches(op.node().op->def.role, op.in(0), branches, by_edges, {}),
                    wanted_outputs(op), op.output_count());
}

Values loop_tangent(const Forward& op) {
  const Function& body = *op.attr<FunctionRef>("body");
  const int count = op.input_count();
  const Dims moving = moving_variables(op, body);
  Values initial = op.ins();
  std::vector<TensorType> types = op.node().outputs;
  for (const int64_t i : moving) {
    initial.push_back(op.dx(static_cast<int>(i)));
    types.push_back(op.node().outputs[i]);
  }
  const auto own = [&](const Values& all) { return Values(all.begin(), all.begin() + count); };
  const Values last = add_loop(
      initial, types,
      [&](const Values& all) {
        return inline_function(op.graph(), *op.attr<FunctionRef>("cond"), own(all)).results;
      },
      [&](const Values& all) {
        return run_with_tangents(body, own(all), spread_out(all, moving, count), moving);
      },
      by_edges, {});
  return spread_out(last, moving, count);
}

}  // namespace weft
