#include "import/onnx/converters/heads.h"

#include <cmath>

namespace weft::onnx {

Value split_heads(const Value& x, int64_t heads) {
  const Value rows = held_to(x, Dims(3, dynamic));
  return permuted(unmerged(rows, 2, {heads, dim(rows, 2) / heads}), {0, 2, 1, 3});
}

Value join_heads(const Value& x) { return merged(permuted(x, {0, 2, 1, 3}), 2, 4); }

Value head_product(const Value& a, const Value& b, bool transpose_b) {
  const Size heads = dim(a, 1), shared = dim(b, 1);
  if (heads.is_known() && shared.is(heads.known()))
    return matmul(a, b, {.transpose_b = transpose_b});
  const Value rows = reshaped(a, {dim(a, 0), shared, heads / shared * dim(a, 2), dim(a, 3)});
  const Value y = matmul(rows, b, {.transpose_b = transpose_b});
  return reshaped(y, chain({dims(a, 0, 3), {dim(y, 3)}}));
}

Value scores_of(const Call& op, const Value& query, const Value& key) {
  const double given = op.real("scale", 0);
  const Value scale =
      given != 0 ? like(query, given) : rsqrt(cast(dim(query, 3).in(op.graph), query.dtype()));
  return head_product(query, key, true) * scale;
}

Value attended(const Call& op, const Value& query, const Value& key, const Value& value,
               AttendOptions options) {
  if (const double given = op.real("scale", 0); given != 0) options.scale = given;
  const auto swapped = [](const Value& x) { return permuted(x, {0, 2, 1, 3}); };
  return swapped(attend(swapped(query), swapped(key), swapped(value), options));
}

Value capped(const Call& op, const Value& scores) {
  const double cap = op.real("softcap", 0);
  return cap > 0 ? cap * tanh(scores / cap) : scores;
}

Value key_distances(const Value& scores, const Value& offset) {
  const Graph graph = scores.graph();
  return iota(graph, dim(scores, -1)) - (expand_dims(iota(graph, dim(scores, -2)), 1) + offset);
}

Value masked_softmax(const Value& scores, const Value& sink) {
  const Value greatest = reduced("Max", scores, {-1}, true);
  const Value shift = stop_gradient(sink ? maximum(greatest, sink)
                                         : where(equal(greatest, -infinity), 0, greatest));
  const Value weights = exp(scores - shift), total = reduced("Sum", weights, {-1}, true);
  return weights / (sink ? total + exp(sink - shift) : where(equal(total, 0), 1, total));
}

Value rotated(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved) {
  const Size pairs = dim(cosines, -1), turned = pairs * 2;
  const Value a = is_interleaved ? sliced(x, -1, 0, turned, 2) : sliced(x, -1, 0, pairs);
  const Value b = is_interleaved ? sliced(x, -1, 1, turned, 2) : sliced(x, -1, pairs, turned);
  Values parts{a * cosines - b * sines, a * sines + b * cosines};
  if (is_interleaved) parts = {merged(stack(parts, -1), 3, 5)};
  if (!(dim(x, -1) - turned).is(0)) parts.push_back(sliced(x, -1, turned, INT64_MAX));
  return held_to(parts.size() == 1 ? parts[0] : concat(parts, -1), x.shape());
}

}  // namespace weft::onnx
