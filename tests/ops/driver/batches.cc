#include <algorithm>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/op/schema.h"
#include "ops/driver/compare.h"
#include "ops/driver/real_view.h"
#include "ops/driver/trial.h"
#include "weft/vmap.h"

namespace weft::testing {
namespace {

using Inputs = std::vector<std::size_t>;

// Floats shrink a little, and other elements come in reverse order.
Tensor altered(const Tensor& tensor) {
  const Tensor other = tensor.clone();
  if (is_float(real_type_of(tensor.dtype()))) {
    const Tensor parts = real_view(other);
    const auto shrunk = [&](const Dims& index) { return at(parts, index) * 0.875; };
    write_over(parts, tabulate(parts.shape(), shrunk).cast(parts.dtype()));
  } else {
    for (int64_t i = 0; i < tensor.count(); ++i)
      copy_elements(tensor, i, other, tensor.count() - 1 - i, 1);
  }
  return other;
}

Tensor stacked(const Tensors& parts) {
  const int64_t count = parts[0].count();
  const Tensor whole(parts[0].dtype(), joined({{std::ssize(parts)}, parts[0].shape().dims()}));
  for (int64_t i = 0; i < std::ssize(parts); ++i)
    copy_elements(parts[i], 0, whole, i * count, count);
  return whole;
}

struct Example {
  Tensors inputs;
  Tensors outputs;
};

// One that differs in as many of the inputs `varying` as the op accepts, with outputs of the same
// shapes.
Example beside(const Example& first, const Inputs& varying, const Step& step) {
  for (const bool alters_all : {true, false}) {
    Example other = first;
    for (const std::size_t i : varying) {
      if (alters_all || is_float(real_type_of(first.inputs[i].dtype())))
        other.inputs[i] = altered(first.inputs[i]);
    }
    try {
      other.outputs = step(other.inputs);
    } catch (const Error&) {
      continue;
    }
    if (std::ranges::equal(other.outputs, first.outputs, {}, &Tensor::shape, &Tensor::shape))
      return other;
  }
  return first;
}

// All the inputs that are not `const`, and then each of the first few alone.
std::vector<Inputs> choices_of_inputs(const Node& node, std::size_t count) {
  const std::vector<const ArgSchema*> args = input_args(node);
  Inputs data;
  for (std::size_t i = 0; i < count; ++i) {
    if (i >= args.size() || !args[i]->is_const) data.push_back(i);
  }
  if (data.empty()) return {};
  std::vector<Inputs> choices{data};
  for (std::size_t i = 0; data.size() > 1 && i < std::min<std::size_t>(data.size(), 3); ++i)
    choices.push_back({data[i]});
  return choices;
}

}  // namespace

void check_batching(const Trial& trial, Entry entry) {
  const Call& call = trial.call;
  const Subject single(call, fed_mode);
  const std::vector<Inputs> choices = choices_of_inputs(*single.node, call.inputs.size());
  const auto is_tensor = [](const Value& x) { return !is_handle(x.dtype()); };
  if (choices.empty() || single.outputs.empty() || !std::ranges::all_of(single.outputs, is_tensor))
    return;
  const Step step =
      Session(single.graph, single.options).prepare({single.placeholders, single.outputs});
  const Example first{call.inputs, step(call.inputs)};

  Graph graph;
  Values placeholders, fetches;
  Tensors feeds, no_examples, expected;
  std::vector<std::string> names;
  const auto fed = [&](const Tensor& tensor) {
    feeds.push_back(tensor);
    no_examples.push_back(tensor);
    return placeholders.emplace_back(graph.input(cat("input_", feeds.size()), tensor.dtype(),
                                                 declared_shape(tensor.shape(), entry)));
  };
  for (const Inputs& varying : choices) {
    const Example other = beside(first, varying, step);
    Values inputs, batches;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Tensor& input = call.inputs[i];
      if (std::ranges::count(varying, i) > 0) {
        inputs.push_back(batches.emplace_back(fed(stacked({input, other.inputs[i], input}))));
        no_examples.back() = feeds.back().rows(0, 0);
      } else {
        inputs.push_back(std::ranges::count(choices[0], i) > 0 ? fed(input)
                                                               : graph.constant(input));
      }
    }
    const Values outputs = vmap(
        [&](const Values& example) {
          for (std::size_t i = 0; i < varying.size(); ++i) inputs[varying[i]] = example[i];
          const Values own =
              graph.apply(call.op, call.prepare ? call.prepare(inputs) : inputs, call.attrs);
          return call.observe ? call.observe(own) : own;
        },
        batches);
    for (std::size_t i = 0; i < trial.expected.size(); ++i) {
      if (!trial.expected[i]) continue;
      fetches.push_back(outputs[i]);
      expected.push_back(stacked({first.outputs[i], other.outputs[i], first.outputs[i]}));
      names.push_back(cat("output ", i, " for batches of the inputs ",
                          Dims(varying.begin(), varying.end()), " as ", batches[0].shape()));
    }
  }
  const Step batched = Session(graph, single.options).prepare({placeholders, fetches});
  const Tensors found = batched(feeds);
  for (std::size_t i = 0; i < found.size(); ++i) {
    require(fetches[i].shape().compatible_with(found[i].shape()), names[i], " has the shape ",
            found[i].shape(), ", but was inferred to have ", fetches[i].shape());
    const double tolerance = std::max(tolerance_of(found[i].dtype()), tolerance_of(trial.dtype));
    require_close(found[i], expected[i], tolerance * trial.row.tolerance, names[i]);
  }
  const auto has_rank = [](const Value& y) { return y.shape().has_rank(); };
  if (entry != Entry::rank_only || !std::ranges::all_of(fetches, has_rank)) return;
  for (const Tensor& empty : batched(no_examples))
    require(empty.shape()[0] == 0, "an empty batch gives the shape ", empty.shape());
}

}  // namespace weft::testing
