#include "graph/build/builder.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft {
namespace {

void require_of_options(Graph graph, bool holds, const char* rule, Location where) {
  if (holds) return;
  const auto blame = graph.attribute_to(where);
  throw Error(Code::invalid_argument, rule, {}, GraphAccess::state(graph).settings.back().where);
}

// Numbers from a new stream of the graph's, times `scale` plus `offset`.
Value draw(Graph graph, std::string_view op, const Ints& shape, DType dtype, double scale,
           double offset, Location where) {
  const auto blame = graph.attribute_to(where);
  GraphState& state = GraphAccess::state(graph);
  // Streams count from one, because two seeds of zero would mean none.
  Value x = graph.apply(op, {shape.resolve(graph)},
                        {{"dtype", dtype},
                         {"seed", static_cast<std::int64_t>(state.options.seed)},
                         {"seed2", static_cast<std::int64_t>(++state.random_streams)}})[0];
  if (scale != 1) x = x * scale;
  return offset == 0 ? x : x + offset;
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

}  // namespace weft
