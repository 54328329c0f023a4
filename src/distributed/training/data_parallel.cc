#include <algorithm>
#include <numeric>

#include "core/dtypes.h"
#include "core/text.h"
#include "distributed/collectives/membership.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// Positions in a list of gradients, of one dtype.
using Bucket = std::vector<std::size_t>;

// The backward pass adds its nodes in the order in which they can run, the last layer's first.
// The nodes that it returns are added afterwards, so their inputs tell.
int readiness(const Value& gradient) {
  const Node* node = GraphAccess::output(gradient).node;
  if (!node->is("AddN") && !node->is("Identity")) return node->id;
  int latest = 0;
  for (const Output& input : node->inputs) latest = std::max(latest, input.node->id);
  return latest;
}

std::vector<Bucket> make_buckets(const Values& gradients, std::int64_t limit) {
  Bucket order(gradients.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return readiness(gradients[i]); });
  std::vector<Bucket> buckets;
  std::int64_t filled = limit;
  for (const std::size_t i : order) {
    const Value& gradient = gradients[i];
    if (filled >= limit || gradient.dtype() != gradients[buckets.back()[0]].dtype()) {
      buckets.emplace_back();
      filled = 0;
    }
    buckets.back().push_back(i);
    const Shape& shape = gradient.shape();
    filled += shape.is_static() ? shape.count() * std::int64_t(size_of(gradient.dtype())) : 0;
  }
  return buckets;
}

// Left alone, the whole backward pass would be one segment, and nothing could be sent before its
// end. This gives what `value` needs, and no earlier stage did, a stage of its own.
void mark_stage(const Value& value, std::int64_t stage, std::vector<bool>& is_marked) {
  std::vector<Node*> pending{GraphAccess::output(value).node};
  is_marked.resize(pending[0]->owner->nodes.size());
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (is_marked[node.id]) continue;
    is_marked[node.id] = true;
    if (stage > 0 && !node.inputs.empty()) set_attr(node.attrs, stage_hint, stage);
    for (const Output& input : node.inputs) pending.push_back(input.node);
  }
}

// Sessions run the initialisers of new variables in order, so one more variable can follow up on
// them all. It never gets a value itself, and so is in no checkpoint.
void broadcast_at_start(const Group& group, Graph graph, const Variables& trained) {
  GraphState& state = GraphAccess::state(graph);
  Effects assignments;
  for (const VariableRecord& record : state.variables) {
    const Variable variable = GraphAccess::variable(record);
    const bool has_value = record.initializer
                               ? !record.initializer->is("NoOp")
                               : std::ranges::count(trained, record.name, &Variable::name) > 0;
    if (has_value && is_bytes(variable.dtype()))
      assignments.push_back(variable.assign(group.broadcast(variable.read())));
  }
  graph.variable("broadcast", Tensor::scalar(false));
  state.variables.back().initializer = GraphAccess::node(weft::group(assignments));
}

}  // namespace

Values Group::average_gradients(const Values& gradients, Location where) const {
  if (gradients.empty() || size() == 1) return gradients;
  Graph graph = gradients[0].graph();
  const auto blame = graph.attribute_to(where);
  Values means(gradients.size());
  std::vector<bool> is_marked;
  std::int64_t stage = 0;
  for (const Bucket& bucket : make_buckets(gradients, membership_->options().bucket_bytes)) {
    Values flat, counts;
    for (const std::size_t i : bucket) {
      flat.push_back(reshape(gradients[i], {-1}));
      counts.push_back(size_of(flat.back(), 0));
    }
    const Value packed = concat(flat, 0) / size();
    mark_stage(packed, stage++, is_marked);
    const Values parts =
        apply("SplitV", {all_reduce(packed), stack(counts), graph.constant(Tensor::scalar(0))},
              {{"num_split", std::ssize(bucket)}});
    for (std::size_t k = 0; k < bucket.size(); ++k) {
      const Value& gradient = gradients[bucket[k]];
      means[bucket[k]] = reshape(parts[k], shape_of(gradient));
      refine_shape(means[bucket[k]], gradient.shape());
    }
  }
  return means;
}

// A collective takes one shape from all ranks, so each pads its rows, and all drop the padding.
SparseRows Group::average_rows(const SparseRows& own, Location where) const {
  if (own.indices.shape().rank() != 1 || own.rows.shape().rank() < 1) {
    throw Error(Code::invalid_argument,
                cat("needs a vector of indices and a row for each, got ", own.indices.shape(),
                    " and ", own.rows.shape()),
                {}, where);
  }
  if (size() == 1) return own;
  const auto blame = own.rows.graph().attribute_to(where);
  const Value count = size_of(own.indices, 0), counts = all_gather(count), most = max(counts);
  const Value real = nonzero(range(0, most) < expand_dims(counts, 1));
  const auto of_all_ranks = [&](const Value& x) {
    const Value padded = call("UnsortedSegmentSum", {x, range(0, count), most});
    return call("GatherNd", {all_gather(padded), real});
  };
  return {of_all_ranks(own.indices), of_all_ranks(own.rows / size())};
}

Effect Group::minimize(Optimizer& optimizer, const Value& loss, Location where) const {
  const Variables variables = trainable_variables(loss);
  if (size() == 1 || variables.empty()) return optimizer.minimize(loss, variables, where);
  Graph graph = loss.graph();
  const auto blame = graph.attribute_to(where);
  Values own = optimizer.gradients(loss, variables);
  Values means(own.size());
  {
    const auto scope = graph.scope("data_parallel");
    broadcast_at_start(*this, graph, variables);
    Values dense;
    for (std::size_t i = 0; i < own.size(); ++i) {
      // A variable's shape is known even where its gradient's is not, and buckets go by size.
      refine_shape(own[i], variables[i].shape());
      if (const auto rows = optimizer.is_lazy(variables[i]) ? sparse_rows(own[i]) : std::nullopt) {
        means[i] = gradient_of_rows(average_rows(*rows), variables[i]);
      } else {
        dense.push_back(own[i]);
      }
    }
    for (const Value& mean : average_gradients(dense, where))
      *std::ranges::find(means, false, &Value::operator bool) = mean;
  }
  return optimizer.apply(means, variables, {loss}, where);
}

}  // namespace weft
