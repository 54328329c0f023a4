#include "graph/batching/example_loop.h"

#include "graph/build/backward.h"
#include "weft/control_flow.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

Value stacked(const Batch& batch, const Value& list, const TensorType& element) {
  if (!element.shape.has_rank() || element.shape.is_static()) return list_stack(list);
  // Without examples, the sizes that only they could tell are zeros.
  const Value known = Ints(element.shape.dims()).resolve(batch.graph());
  return call("TensorListStack", {list, where(batch.size() > 0, known, maximum(known, 0))},
              {{"element_dtype", element.dtype}});
}

}  // namespace

Values loop_over_examples(const Batch& batch, const std::vector<Mapped>& inputs,
                          const std::vector<TensorType>& results, const BuildBody& body) {
  Graph graph = batch.graph();
  Values sources;
  for (const auto& [value, varies] : inputs)
    sources.push_back(varies ? list_of_rows(value) : value);
  Values initial{graph.constant(Tensor::scalar(0), {})};
  for (const TensorType& type : results)
    initial.push_back(empty_list(graph, type.dtype, type.shape));
  const Value count = batch.size();
  const Values last = while_loop(
      initial, [&](const Values& state) { return state[0] < count; },
      [&](const Values& state) {
        Values example = sources;
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          if (inputs[i].varies) example[i] = list_get(sources[i], state[0]);
        }
        Values next{state[0] + 1};
        for (const Value& result : body(example))
          next.push_back(list_push(state[next.size()], result));
        return next;
      });
  Values outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    outputs.push_back(stacked(batch, last[i + 1], results[i]));
    refine_shape(outputs.back(), batch.shape(results[i].shape));
  }
  return outputs;
}

}  // namespace weft
