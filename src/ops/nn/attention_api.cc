#include <cmath>
#include <limits>

#include "core/dtypes.h"
#include "core/text.h"
#include "graph/attention/spelling.h"
#include "graph/build/backward.h"
#include "weft/init.h"
#include "weft/ops/array.h"
#include "weft/ops/attention.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using InputRole = AttentionForm::Role;

template <class... Parts>
void demand(const Value& blamed, bool holds, const Parts&... parts) {
  if (holds) return;
  throw Error(Code::invalid_argument, cat("attention: ", parts...), {},
              GraphAccess::state(blamed.graph()).settings.back().where);
}

Dims sequence_sizes(const Value& x) {
  const Shape any(Dims(4, dynamic));
  demand(x, is_float(x.dtype()) && x.shape().compatible_with(any),
         "sequences must be floats of [batch, time, heads, width], got ", x.dtype(), x.shape());
  return (x.shape().has_rank() ? x.shape() : any).dims();
}

void check_arguments(const Value& queries, const Value& keys, const Value& values,
                     const AttendOptions& options) {
  const Dims q = sequence_sizes(queries), k = sequence_sizes(keys), v = sequence_sizes(values);
  demand(queries, sizes_match(q[3], k[3]) && sizes_match(k[1], v[1]) && sizes_match(k[2], v[2]),
         "the keys ", keys.shape(), " must have the width of the queries ", queries.shape(),
         ", and the time and heads of the values ", values.shape());
  demand(queries, q[2] == dynamic || k[2] == dynamic || (k[2] > 0 && q[2] % k[2] == 0), q[2],
         " heads cannot share ", k[2], " heads of keys");
  demand(queries,
         keys.dtype() == values.dtype() && size_of(keys.dtype()) <= size_of(queries.dtype()),
         "the keys and values must have one dtype, no wider than the queries' ", queries.dtype(),
         "; got ", keys.dtype(), " and ", values.dtype());
  demand(queries, options.window.value_or(1) > 0, "the window must be at least 1");
  demand(queries, options.dropout >= 0 && float(options.dropout) < 1,
         "dropout must be from 0 up to 1, got ", options.dropout);
  demand(queries, !options.mask || options.mask.dtype() == boolean,
         "the mask must be of bools; give floats as the bias");
  for (const Value& x : {options.lengths, options.offset}) {
    if (!x) continue;
    demand(x, (x.dtype() == i32 || x.dtype() == i64) && x.shape().rank() <= 1,
           "lengths and positions must be integer scalars or vectors, got ", x.dtype(), x.shape());
  }
}

Value random_seed(Graph graph) {
  GraphState& state = GraphAccess::state(graph);
  using Limits = std::numeric_limits<std::int64_t>;
  return call("RandomUniformInt",
              {graph.constant(Tensor::of(Dims{2})), graph.constant(Tensor::scalar(Limits::min())),
               graph.constant(Tensor::scalar(Limits::max()))},
              {{"seed", static_cast<std::int64_t>(state.options.seed)},
               {"seed2", static_cast<std::int64_t>(++state.random_streams)}});
}

// For each row of `fresh` [batch, time, heads, width], its place in a cache.
Value places_for(const Value& fresh, const Value& position, const Value& time) {
  Graph graph = fresh.graph();
  const Dims sizes = sequence_sizes(fresh);
  const Tensor starts(i32, {sizes[0], 1, sizes[2], 3});
  for (int64_t i = 0; i < sizes[0] * sizes[2]; ++i) {
    starts.data<int>()[3 * i] = int(i / sizes[2]);
    starts.data<int>()[3 * i + 1] = int(i % sizes[2]);
  }
  const Value times = reshape(position, {-1, 1, 1, 1}) + reshape(range(0, time), {-1, 1, 1});
  return graph.constant(starts) + times * graph.constant(Tensor::of<int>({0, 0, 1}));
}

void make_or_check(Variable& cache, const std::string& name, std::int64_t capacity,
                   const Value& fresh) {
  Graph graph = fresh.graph();
  const Dims sizes = sequence_sizes(fresh);
  const Shape shape{sizes[0], sizes[2], capacity, sizes[3]};
  demand(fresh, capacity > 0 && shape.is_static(),
         "a cache needs a capacity, and sequences of a known batch, heads and width; got ",
         capacity, " and ", fresh.shape());
  if (!cache) {
    cache =
        graph.variable(name, shape, init::zeros(), {.dtype = fresh.dtype(), .trainable = false});
  }
  demand(fresh, cache.shape() == shape, "the cache holds ", cache.shape(), ", not ", shape);
}

// Writes `fresh`, and gives all that is stored, in the same order of axes.
Value stored(const Variable& cache, const Value& places, const Value& fresh) {
  Graph graph = fresh.graph();
  const auto after =
      graph.after({graph.effect("ResourceScatterNdUpdate", {cache.handle(), places, fresh})});
  return transpose(cache.read(), {0, 2, 1, 3});
}

}  // namespace

Value attend(const Value& queries, const Value& keys, const Value& values,
             const AttendOptions& options, Location where) {
  Graph graph = queries.graph();
  const auto blame = graph.attribute_to(where);
  check_arguments(queries, keys, values, options);
  const auto scope = graph.scope("attend");
  const Dims by_head{0, 2, 1, 3}, sizes = sequence_sizes(queries);
  AttentionForm form{
      .axes = joined({by_head, by_head, by_head, by_head}),
      .rules = {.dropout = float(options.dropout),
                .blanks = AttentionRules::Blanks::rows_that_see_nothing},
      .is_grouped = sizes[2] == dynamic || sizes[2] != sequence_sizes(keys)[2],
  };
  if (options.window)
    form.rules.before = form.rules.after = std::min(*options.window - 1, AttentionRules::unbounded);
  if (options.causal) form.rules.after = 0;

  Values inputs{queries, keys, values};
  const auto add = [&](InputRole role, const Value& input) {
    if (!input) return;
    form.roles.push_back(role);
    inputs.push_back(input);
  };
  const auto number = [&](double value) { return Operand(value).resolve(graph, queries.dtype()); };
  add(InputRole::factor,
      options.scale ? number(*options.scale)
                    : cast(rsqrt(cast(maximum(size_of(queries, 3), 1), f64)), queries.dtype()));
  add(InputRole::bias, options.bias);
  add(InputRole::mask, options.mask);
  if (options.mask) add(InputRole::fill, number(-std::numeric_limits<double>::infinity()));
  add(InputRole::lengths, options.lengths);
  if (form.rules.has_window())
    add(InputRole::offsets,
        options.offset ? options.offset : size_of(keys, 1) - size_of(queries, 1));
  if (form.rules.dropout > 0) add(InputRole::seed, random_seed(graph));
  return add_attention(form, inputs);
}

Value KeyValueCache::attend(const Value& queries, const Value& keys, const Value& values,
                            const Value& position, AttendOptions options, Location where) {
  Graph graph = queries.graph();
  const auto blame = graph.attribute_to(where);
  demand(queries, !options.lengths && !options.offset, "a cache sets the lengths and the offset");
  options.offset = position;
  check_arguments(queries, keys, values, options);
  const auto scope = graph.scope(name_);
  const Value first = cast(position, i32);
  const auto kept = [&](const Value& x) { return dtype_ ? cast(x, *dtype_) : x; };
  const Value new_keys = kept(keys), new_values = kept(values), time = size_of(keys, 1);
  make_or_check(keys_, "keys", capacity_, new_keys);
  make_or_check(values_, "values", capacity_, new_values);
  options.lengths = first + time;
  const Value places = places_for(keys, first, time), all_keys = stored(keys_, places, new_keys);
  return weft::attend(queries, all_keys, stored(values_, places, new_values), options);
}

}  // namespace weft
