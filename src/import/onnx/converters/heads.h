#pragma once

// The parts that every kind of attention is made of. Tensors are [batch, heads, length, width].

#include "import/onnx/call.h"
#include "weft/ops/attention.h"

namespace weft::onnx {

// From [batch, length, heads * width], and back.
Value split_heads(const Value& x, int64_t heads);
Value join_heads(const Value& x);

// `a` times `b`, or its transpose, where several heads of `a` in a row may share one of `b`.
Value head_product(const Value& a, const Value& b, bool transpose_b);
// Queries times keys, times the attribute "scale" or else the usual one.
Value scores_of(const Call& op, const Value& query, const Value& key);
// All of attention, with that scale, for a node that has no softcap and gives no scores.
Value attended(const Call& op, const Value& query, const Value& key, const Value& value,
               AttendOptions options);
// Held within the attribute "softcap", if any.
Value capped(const Call& op, const Value& scores);
// [..., queries, keys]: by how much each key comes after each query, of which the first is at
// `offset`.
Value key_distances(const Value& scores, const Value& offset);
// A softmax that gives zeros where all are masked. `sink`, if any, is one more score to share with.
Value masked_softmax(const Value& scores, const Value& sink = {});

// Turns pairs of the first elements of each head, by angles that broadcast to [..., pairs].
Value rotated(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved);

}  // namespace weft::onnx
