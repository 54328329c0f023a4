#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/dims.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/batching/batch.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/control_flow.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/vmap.h"

namespace weft {
namespace {

// Derivatives for one element, by its row-major position.
using Pass = std::function<Values(const Value& position)>;

// Passes that run together hold about this many elements at most.
constexpr double elements_at_once = 1 << 26;
constexpr int max_passes_at_once = 1024;

// Like `x`, with a one at `position` and zeros elsewhere.
Value unit_like(const Value& x, const Value& position) {
  const Value is_chosen = equal(range(0, call("Size", {x})), position);
  const Value unit = reshape(cast(is_chosen, x.dtype()), shape_of(x));
  refine_shape(unit, x.shape());
  return unit;
}

// The nodes that `y` is computed from, in enclosing and inner functions too.
std::vector<const Node*> sources_of(const Value& y) {
  std::vector<const Node*> nodes;
  absl::flat_hash_set<const Node*> seen;
  const auto visit = [&](const Output& output) {
    if (seen.insert(output.node).second) nodes.push_back(output.node);
  };
  visit(GraphAccess::output(y));
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    std::ranges::for_each(nodes[next]->inputs, visit);
    for (const FunctionRef& function : functions_of(*nodes[next]))
      std::ranges::for_each(function->results, visit);
  }
  return nodes;
}

// A pass is taken to be as large as all of those.
int passes_at_once(const Value& y) {
  constexpr double guessed_size = 64;
  double elements = 1;
  for (const Node* node : sources_of(y)) {
    for (const TensorType& type : node->outputs) {
      double size = type.shape.has_rank() ? 1 : guessed_size * guessed_size;
      for (const int64_t dim : type.shape.dims())
        size *= dim == dynamic ? guessed_size : double(dim);
      elements += size;
    }
  }
  return static_cast<int>(std::clamp<double>(elements_at_once / elements, 1, max_passes_at_once));
}

// The results of `pass` for each element of `whole`, as rows. They are shaped like `models`.
Values rows_by_vmap(const Pass& pass, const Value& whole, const Values& models, int at_once) {
  Graph graph = whole.graph();
  const auto rows_at = [&](const Value& positions) {
    return vmap([&](const Values& in) { return pass(in[0]); }, Values{positions});
  };
  const int64_t known = whole.shape().count();
  if (known != dynamic && known <= at_once)
    return rows_at(range(0, graph.constant(Tensor::scalar(static_cast<int>(known)))));

  // The batches are equal, and so the last repeats a few rows.
  const Value count = call("Size", {whole});
  const Value rounds = (count + (at_once - 1)) / at_once;
  const Value each = (count + rounds - 1) / maximum(rounds, 1);
  const Value offsets = range(0, maximum(each, 1));
  Values initial{graph.constant(Tensor::scalar(0))};
  for (const Value& model : models)
    initial.push_back(empty_list(graph, model.dtype(), Batch(offsets).shape(model.shape())));
  const Values last = while_loop(
      initial, [&](const Values& state) { return state[0] < rounds; },
      [&](const Values& state) {
        Values next{state[0] + 1};
        for (const Value& rows : rows_at(minimum(state[0] * each + offsets, count - 1)))
          next.push_back(list_push(state[next.size()], rows));
        return next;
      });
  Values rows;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Value sizes = shape_of(models[i]);
    const Value all = call("TensorListStack", {last[i + 1], Batch(offsets).sizes(sizes)},
                           {{"element_dtype", models[i].dtype()}});
    const Value matrix = reshape(all, stack({rounds * each, call("Size", {models[i]})}));
    rows.push_back(slice(matrix, {0, 0}, stack({count, size_of(matrix, 1)})));
  }
  return rows;
}

Values rows_one_by_one(const Pass& pass, const Value& whole) {
  std::vector<Values> parts;
  for (int position = 0; position < whole.shape().count(); ++position) {
    const Values row = pass(whole.graph().constant(Tensor::scalar(position)));
    parts.resize(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) parts[i].push_back(row[i]);
  }
  Values rows;
  for (const Values& part : parts) rows.push_back(stack(part));
  return rows;
}

Values by_reverse_mode(const Value& y, const Values& xs, const Values& zeros, Location where) {
  const Pass pass = [&](const Value& position) {
    return vector_jacobian_product({y}, xs, {unit_like(y, position)}, where);
  };
  try {
    return rows_by_vmap(pass, y, zeros, passes_at_once(y));
  } catch (const Error& error) {
    // TensorFlow 1's branches and TensorArrays cannot be differentiated from inside a function.
    if (error.code() != Code::unimplemented || y.shape().count() <= 0) throw;
    return rows_one_by_one(pass, y);
  }
}

// Nothing, if an op on the way has a gradient but no tangent.
Values by_forward_mode(const Value& y, const Values& xs, const Values& zeros, Location where) try {
  Values blocks;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const Pass pass = [&](const Value& position) {
      return jacobian_vector_product({y}, xs[i], {unit_like(zeros[i], position)}, where);
    };
    const Value columns =
        cast(rows_by_vmap(pass, zeros[i], {y}, passes_at_once(y))[0], zeros[i].dtype());
    blocks.push_back(
        transpose(reshape(columns, Dims{zeros[i].shape().count(), y.shape().count()}), {1, 0}));
  }
  return blocks;
} catch (const Error& error) {
  if (error.code() != Code::unimplemented) throw;
  return {};
}

// A complex number has two directions, and one forward pass follows only one. A custom gradient
// need not be linear, as one that clips is not.
bool suits_forward_mode(const Value& y, const Values& zeros) {
  int64_t passes = 0;
  for (const Value& zero : zeros) {
    if (!is_float(zero.dtype()) || !zero.shape().is_static()) return false;
    passes = add_sizes(passes, zero.shape().count());
  }
  return is_float(y.dtype()) && passes < y.shape().count() &&
         std::ranges::none_of(sources_of(y),
                              [](const Node* node) { return node->op && has_own_gradient(*node); });
}

}  // namespace

Values jacobian(const Value& y, const WithRespectTo& xs, Location where) {
  if (xs.values().empty()) return {};
  const auto at_caller = y.graph().attribute_to(where);
  Values zeros, blocks;
  for (const Value& x : xs.values()) zeros.push_back(zero_gradient(x));
  if (suits_forward_mode(y, zeros)) blocks = by_forward_mode(y, xs.values(), zeros, where);
  if (blocks.empty()) blocks = by_reverse_mode(y, xs.values(), zeros, where);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    blocks[i] = reshape(blocks[i], concat({shape_of(y), shape_of(zeros[i])}, 0));
  return blocks;
}

}  // namespace weft
