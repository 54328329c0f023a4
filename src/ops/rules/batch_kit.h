#pragma once

// What vmap's rules share.

#include <optional>

#include "graph/batching/batching.h"
#include "graph/op/registry.h"
#include "ops/array/shape_arithmetic.h"
#include "ops/rules/rules.h"

namespace weft {

bool is_const_input(const Batching& op, int input);
bool has_varying_const(const Batching& op);
bool knows_ranks(const Batching& op);
// The integers of an input that is a constant.
std::optional<Dims> constant_ints(const Batching& op, int input);

// The positions of the first `count` inputs that are not `const`, unless another one varies.
std::optional<Dims> data_inputs(const Batching& op, int count);

Value int_scalar(const Batching& op, std::int64_t value);
// An example's axes as those of a batch. Negative ones count from the end, and so stay.
std::int64_t later_axis(std::int64_t axis);
Value later_axes(const Batching& op, int input);

// A batch with axes of size one after its first, so that an example has the rank `rank`.
Value with_example_rank(const Value& batch, int rank);
Value with_example_rank(const Value& batch, const Value& rank);
// The inputs, such that they broadcast together as one example's do.
Values aligned_inputs(const Batching& op);
// The same as batches of one shape.
Values broadcast_together(const Batching& op);

// Merges the batch into an example's axis, as the major part of it; and takes it out again, which
// leaves that axis the size `each`. Ranks must be known.
Value merged_into(const Value& batch, int axis);
Value split_from(const Value& merged, int axis, const Value& examples, const Value& each);

}  // namespace weft
