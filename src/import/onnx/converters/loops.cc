#include "import/onnx/converters/loops.h"

#include "core/text.h"
#include "graph/build/functional.h"
#include "graph/ir/types.h"
#include "weft/control_flow.h"

namespace weft::onnx {
namespace {

constexpr auto as_added = FunctionBuilder::Order::as_added;

// Loosens `invariants` until the body keeps to them, and gives the types of its outputs.
std::vector<TensorType> settle(const Graph& graph, std::vector<TensorType>& invariants,
                               const LoopBody& body) {
  for (int trial = 0;; ++trial) {
    FunctionBuilder builder(graph, "trial", as_added);
    const Value iteration = builder.parameter({i32, {}});
    std::vector<TensorType> results =
        types_of(body(iteration, add_parameters(builder, invariants)));
    require(results.size() >= invariants.size(), "its body gives ", results.size(), " values for ",
            invariants.size(), " variables");
    bool is_settled = true;
    for (std::size_t i = 0; i < invariants.size(); ++i) {
      require(results[i].dtype == invariants[i].dtype, "its body turns a ", invariants[i].dtype,
              " into a ", results[i].dtype);
      TensorType common = common_type(invariants[i], results[i]);
      if (same_type(common, invariants[i])) continue;
      is_settled = false;
      // So that the trials end soon, however changes pass from one variable to the next.
      if (trial >= max_rank) fail(Code::unimplemented, "its variables' shapes do not settle");
      invariants[i] = std::move(common);
    }
    if (is_settled) return {results.begin() + std::ssize(invariants), results.end()};
  }
}

}  // namespace

Values loop(Graph graph, const Values& initial, const LoopCondition& condition,
            const LoopBody& body) {
  std::vector<TensorType> types = types_of(initial);
  const std::vector<TensorType> outputs = settle(graph, types, body);
  Values start{constant(graph, Tensor::scalar(0))};
  start.insert(start.end(), initial.begin(), initial.end());
  types.insert(types.begin(), {i32, {}});
  for (const TensorType& output : outputs) {
    start.push_back(empty_list(graph, output.dtype, output.shape));
    types.push_back(types_of({start.back()})[0]);
  }
  const auto variables = [&](const Values& all) {
    return Values(all.begin() + 1, all.begin() + 1 + std::ssize(initial));
  };
  Values end = add_loop(
      start, types,
      [&](const Values& now) -> Values { return {condition(now[0], variables(now))}; },
      [&](const Values& now) {
        Values next = body(now[0], variables(now));
        next.insert(next.begin(), now[0] + 1);
        for (std::size_t i = 1 + initial.size(); i < next.size(); ++i)
          next[i] = list_push(now[i], next[i]);
        return next;
      },
      as_added, {});
  for (std::size_t i = 0; i < end.size(); ++i) GraphAccess::node(end[i])->outputs[i] = types[i];
  end.erase(end.begin());
  return end;
}

Value stacked(const Value& list) {
  const TensorType& content = *GraphAccess::output(list).type().content;
  if (content.shape.is_static() || !content.shape.has_rank()) return list_stack(list);
  const Value sizes = cast(packed(list.graph(), sizes_from(content.shape.dims())), i32);
  const Value element_shape = where(list_size(list) > 0, sizes, maximum(sizes, 0));
  return held_to(call("TensorListStack", {list, element_shape}, {{"element_dtype", content.dtype}}),
                 joined({{dynamic}, content.shape.dims()}));
}

Values scan(const Values& initial, const Values& sequences,
            const std::function<Values(const Values& variables, const Values& rows)>& step) {
  const Value count = size_of(sequences[0], 0);
  Values lists;
  for (const Value& sequence : sequences) lists.push_back(list_of_rows(sequence));
  Values results = loop(
      count.graph(), initial,
      [&](const Value& iteration, const Values&) { return iteration < count; },
      [&](const Value& iteration, const Values& variables) {
        Values rows;
        for (const Value& list : lists) rows.push_back(list_get(list, iteration));
        return step(variables, rows);
      });
  for (std::size_t i = initial.size(); i < results.size(); ++i) {
    results[i] = stacked(results[i]);
    if (results[i].shape().has_rank() && sequences[0].shape().has_rank())
      refine_shape(results[i],
                   joined({{sequences[0].shape()[0]}, Dims(rank_of(results[i]) - 1, dynamic)}));
  }
  return results;
}

}  // namespace weft::onnx
