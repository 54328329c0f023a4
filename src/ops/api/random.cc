#include "weft/ops/random.h"

#include "core/dtypes.h"
#include "core/tensors.h"
#include "ops/api/typed_call.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

void require_of_options(Graph graph, bool holds, const char* rule, Location where) {
  if (holds) return;
  const auto blame = graph.attribute_to(where);
  throw Error(Code::invalid_argument, rule, {}, GraphAccess::state(graph).settings.back().where);
}

// Adds a random op with a new stream of the graph's.
Value from_new_stream(Graph graph, std::string_view op, const Values& inputs, Attrs attrs = {}) {
  GraphState& state = GraphAccess::state(graph);
  attrs.emplace_back("seed", static_cast<std::int64_t>(state.options.seed));
  // Streams count from one, because two seeds of zero would mean none.
  attrs.emplace_back("seed2", static_cast<std::int64_t>(++state.random_streams));
  return graph.apply(op, inputs, std::move(attrs))[0];
}

// The op's numbers times `scale` plus `offset`.
Value draw(Graph graph, std::string_view op, const Ints& shape, DType dtype, double scale,
           double offset, Location where) {
  const auto blame = graph.attribute_to(where);
  Value x = from_new_stream(graph, op, {shape.resolve(graph)}, {{"dtype", dtype}});
  if (scale != 1) x = x * scale;
  return offset == 0 ? x : x + offset;
}

// Narrow floats are too coarse to be transformed into another distribution's tails.
Value fine_uniform(const Graph& graph, const Ints& shape, DType dtype) {
  return random_uniform(graph, shape, {.dtype = is_narrow_float(dtype) ? f32 : dtype});
}

Value fine_exponential(const Graph& graph, const Ints& shape, DType dtype) {
  return -log1p(-fine_uniform(graph, shape, dtype));
}

Value draw_normal(Graph graph, std::string_view op, const Ints& shape, NormalOptions options,
                  Location where) {
  require_of_options(graph, options.stddev >= 0, "stddev must not be negative", where);
  return draw(graph, op, shape, options.dtype, options.stddev, options.mean, where);
}

}  // namespace

Value random_uniform(Graph graph, const Ints& shape, UniformOptions options, Location where) {
  require_of_options(graph, options.low <= options.high, "low must not exceed high", where);
  return draw(graph, "RandomUniform", shape, options.dtype, options.high - options.low, options.low,
              where);
}

Value random_normal(Graph graph, const Ints& shape, NormalOptions options, Location where) {
  return draw_normal(graph, "RandomStandardNormal", shape, options, where);
}

Value random_truncated_normal(Graph graph, const Ints& shape, NormalOptions options,
                              Location where) {
  return draw_normal(graph, "TruncatedNormal", shape, options, where);
}

Value random_uniform_like(const Value& x, Location where) {
  const TypedCall typed("random_uniform_like", x, where);
  return random_uniform(x.graph(), shape_of(x), {.dtype = x.dtype()});
}

Value random_normal_like(const Value& x, Location where) {
  const TypedCall typed("random_normal_like", x, where);
  return random_normal(x.graph(), shape_of(x), {.dtype = x.dtype()});
}

Value random_int(Graph graph, const Ints& shape, const Operand& low, const Operand& high,
                 DType dtype, Location where) {
  const TypedCall typed("random_int", graph, where);
  typed.require(is_integer(dtype), "it gives integers, not ", dtype);
  const DType drawn = index_type_for(dtype);
  const Values inputs{shape.resolve(graph), typed.integer(low, drawn), typed.integer(high, drawn)};
  const auto first = constant_number(inputs[1]), end = constant_number(inputs[2]);
  if (first && end) {
    typed.require(*first < *end, "low must be below high, got ", *first, " and ", *end);
    const Tensor extremes = Tensor::of<double>({*first, *end - 1});
    typed.require(size_of(dtype) == 8 || identical(extremes.cast(dtype).cast(f64), extremes),
                  "the numbers from ", *first, " up to ", *end, " do not fit ", dtype);
  }
  return cast(from_new_stream(graph, "RandomUniformInt", inputs), dtype);
}

Value random_bernoulli(Graph graph, const Ints& shape, const Operand& probability, Location where) {
  const TypedCall typed("random_bernoulli", graph, where);
  const Value chance = typed.wide(probability.resolve(graph, f32));
  const double known = constant_number(chance).value_or(0);
  typed.require(known >= 0 && known <= 1, "the probability must be from 0 to 1, got ", known);
  const Value sizes = shape.resolve(graph);
  return fine_uniform(graph, sizes, chance.dtype()) < broadcast_to(chance, sizes);
}

Value random_exponential(Graph graph, const Ints& shape, DType dtype, Location where) {
  const TypedCall typed("random_exponential", graph, where);
  return cast(fine_exponential(graph, shape, dtype), dtype);
}

Value random_gumbel(Graph graph, const Ints& shape, DType dtype, Location where) {
  const TypedCall typed("random_gumbel", graph, where);
  // A uniform number may be exactly zero. This is half of the least other one.
  const double least = dtype == f64 ? 0x1p-53 : 0x1p-24;
  return cast(-log(maximum(fine_exponential(graph, shape, dtype), least)), dtype);
}

Value random_laplace(Graph graph, const Ints& shape, DType dtype, Location where) {
  const TypedCall typed("random_laplace", graph, where);
  const Value first = fine_exponential(graph, shape, dtype);
  return cast(first - fine_exponential(graph, shape, dtype), dtype);
}

Value random_gamma(const Value& concentration, Location where) {
  const TypedCall typed("random_gamma", concentration, where);
  const Value seed = random_int(concentration.graph(), {2}, 0, INT64_MAX, i64);
  return shaped_like(call("StatelessRandomGammaV2", {shape_of(concentration), seed, concentration}),
                     concentration);
}

Value random_categorical(const Value& logits, const CategoricalOptions& options, Location where) {
  const TypedCall typed("random_categorical", logits, where);
  const Value classes_last = move_axis(logits, typed.axis(logits, options.axis), -1);
  const Value rows = flatten(expand_dims(classes_last, 0), 0, -2);
  const Value count = typed.integer(options.count.value_or(1));
  const Value drawn =
      from_new_stream(logits.graph(), "Multinomial", {rows, count}, {{"output_dtype", i32}});
  Values sizes = typed.sizes(classes_last);
  sizes.pop_back();
  if (options.count) sizes.push_back(count);
  return reshape(drawn, typed.list(sizes));
}

Value random_permutation(Graph graph, const Operand& count, Location where) {
  const TypedCall typed("random_permutation", graph, where);
  return from_new_stream(graph, "RandomShuffle", {range(0, typed.count(count))});
}

Value random_permutation(const Value& x, int axis, Location where) {
  const TypedCall typed("random_permutation", x, where);
  return gather(x, random_permutation(x.graph(), size_at(x, typed.axis(x, axis))), axis);
}

}  // namespace weft
