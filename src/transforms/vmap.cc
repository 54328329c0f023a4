#include "weft/vmap.h"

#include "core/dtypes.h"
#include "core/text.h"
#include "graph/batching/batching.h"
#include "graph/batching/example_loop.h"
#include "graph/build/derived_nodes.h"
#include "graph/build/function_copy.h"
#include "transforms/passes.h"
#include "weft/ops/array.h"

namespace weft {
namespace {

template <class... Parts>
void require_at(Location where, bool holds, const Parts&... message) {
  if (!holds) throw Error(Code::invalid_argument, cat("vmap: ", message...), {}, where);
}

// `role` is "input" or "result".
void require_tensor_with_axis(const Value& x, const char* role, int64_t axis, int more_axes,
                              Location where) {
  require_at(where, !is_handle(x.dtype()), "the ", role, ' ', quote(x.name()),
             " must be a tensor, got a ", x.dtype());
  const int rank = x.shape().rank() + more_axes;
  require_at(where, x.shape().has_rank() ? axis >= -rank && axis < rank : axis == 0, "the ", role,
             ' ', quote(x.name()), " of shape ", x.shape(), " cannot have its examples on axis ",
             axis);
}

// The inputs with their examples first. A step checks the sizes that are not known now.
Values batches_of(const Values& xs, const Dims& axes, Location where) {
  require_at(where, axes.empty() || axes.size() == xs.size(), "there are ", xs.size(),
             " inputs, but ", axes.size(), " axes");
  Values batches;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const int64_t axis = axes.empty() ? 0 : axes[i];
    require_tensor_with_axis(xs[i], "input", axis, 0, where);
    batches.push_back(with_axis_moved(xs[i], static_cast<int>(axis), 0));
  }
  const auto known_size = [&](std::size_t i) { return Batch(batches[i]).known_size(); };
  std::size_t model = 0;
  for (std::size_t i = 1; i < xs.size(); ++i) {
    require_at(where, sizes_match(known_size(model), known_size(i)), quote(xs[model].name()),
               " has ", known_size(model), " examples, but ", quote(xs[i].name()), " has ",
               known_size(i));
    if (known_size(model) == dynamic && known_size(i) != dynamic) model = i;
  }
  const Batch batch(batches[model]);
  const auto scope = batch.graph().scope("equal_batch_sizes");
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (i == model || known_size(i) != dynamic) continue;
    const Shape shape = batch.shape(example_shape(batches[i].shape()));
    batches[i] = reshape(batches[i], batch.sizes(example_sizes(batches[i])));
    refine_shape(batches[i], shape);
  }
  return batches;
}

// A function of one example. Its arguments are the batches, and then what the examples share.
struct Traced {
  FunctionRef function;
  std::vector<Mapped> arguments;
};

Traced trace(const std::function<Values(const Values&)>& function, const Values& batches,
             int result_axis, Location where) {
  FunctionBuilder builder(batches[0].graph(), "example");
  Traced traced;
  Values example;
  for (const Value& batch : batches) {
    example.push_back(builder.parameter({batch.dtype(), example_shape(batch.shape())}));
    traced.arguments.push_back({batch, true});
  }
  const Values results = function(example);
  require_at(where, !results.empty(), "the function must give at least one value");
  for (const Value& result : results) {
    require_at(where, static_cast<bool>(result), "the function gave a default-constructed Value");
    require_tensor_with_axis(result, "result", result_axis, 1, where);
  }
  const std::shared_ptr<Function> finished = builder.finish(results);
  make_names_unique(*finished);
  traced.function = finished;
  for (const Value& shared : builder.captures()) traced.arguments.push_back({shared});
  return traced;
}

// They are built in a function, so that nothing is left of an attempt that is given up.
Values all_at_once(const Traced& traced, const Batch& batch) {
  // One example's updates come before the next one's reads.
  if (changes(*traced.function, Changes::resources)) throw NeedsLoop();
  require_within_node_limit(whole(*traced.function));
  FunctionRef function;
  Values arguments;
  {
    FunctionBuilder builder(batch.graph(), "vmap");
    Variation variation;
    Values results;
    for (const Mapped& result :
         batch_function(*traced.function, traced.arguments, batch, variation))
      results.push_back(batch.whole(result));
    function = builder.finish(results);
    arguments = builder.captures();
  }
  return call_function(GraphAccess::state(batch.graph()), function, arguments);
}

Values one_by_one(const Traced& traced, const Batch& batch) {
  return loop_over_examples(
      batch, traced.arguments, types_of(traced.function->results), [&](const Values& arguments) {
        return call_function(GraphAccess::state(batch.graph()), traced.function, arguments);
      });
}

}  // namespace

Values vmap(const std::function<Values(const Values&)>& function, const Values& xs,
            const VmapOptions& options, Location where) {
  require_at(where, function && !xs.empty(), "needs a function and at least one input");
  Graph graph = xs[0].graph();
  const Values batches = [&] {
    const auto at_caller = graph.attribute_to(where);
    return batches_of(xs, options.axes, where);
  }();
  const Traced traced = trace(function, batches, options.result_axis, where);
  const auto at_caller = graph.attribute_to(where);
  const auto scope = graph.scope("vmap");
  const Batch batch(batches[0]);
  Values results;
  try {
    results = all_at_once(traced, batch);
  } catch (const NeedsLoop&) {
    results = one_by_one(traced, batch);
  }
  for (Value& result : results) result = with_axis_moved(result, 0, options.result_axis);
  return results;
}

Value vmap(const std::function<Value(const Value&)>& function, const Value& x,
           const VmapOptions& options, Location where) {
  require_at(where, static_cast<bool>(function), "needs a function");
  return vmap([&](const Values& in) { return Values{function(in[0])}; }, Values{x}, options,
              where)[0];
}

}  // namespace weft
