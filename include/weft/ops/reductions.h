#pragma once

// The reductions beyond those of <weft/ops/math.h>: statistics, running totals, and by segments.

#include "weft/ops/math.h"

#pragma GCC visibility push(default)
namespace weft {

// A number counts as true if it is not zero. Counts are i32.
Value any(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value any(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value all(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value all(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value count_nonzero(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value count_nonzero(const Value& x, const AxisList& axes, bool keep_dims = false,
                    Location where = here());

// `log(sum(exp(x)))`, without overflow.
Value logsumexp(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value logsumexp(const Value& x, const AxisList& axes, bool keep_dims = false,
                Location where = here());

struct VarianceOptions {
  // All of them when not given.
  std::optional<Dims> axes;
  bool keep_dims = false;
  // The divisor is the count less this: 1 gives the unbiased estimate.
  int ddof = 0;
};

// NumPy's `var` and `std`.
Value variance(const Value& x, const VarianceOptions& options = {}, Location where = here());
Value variance(const Value& x, const AxisList& axes, bool keep_dims = false, int ddof = 0,
               Location where = here());
Value stddev(const Value& x, const VarianceOptions& options = {}, Location where = here());
Value stddev(const Value& x, const AxisList& axes, bool keep_dims = false, int ddof = 0,
             Location where = here());

// Of floats. Between two elements they interpolate linearly, and a NaN among them gives NaN.
Value median(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value median(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value quantile(const Value& x, double fraction, const ReduceOptions& options = {},
               Location where = here());
Value quantile(const Value& x, double fraction, const AxisList& axes, bool keep_dims = false,
               Location where = here());

struct ScanOptions {
  // Whether each result leaves out the element at its own position.
  bool exclusive = false;
  // Whether it starts at the end.
  bool reverse = false;
};

Value cumsum(const Value& x, int axis, const ScanOptions& options = {}, Location where = here());
Value cumprod(const Value& x, int axis, const ScanOptions& options = {}, Location where = here());
Value logcumsumexp(const Value& x, int axis, const ScanOptions& options = {},
                   Location where = here());
// Each element less the one before it along `axis`, so many `times` over.
Value diff(const Value& x, int times = 1, int axis = -1, Location where = here());

// Row i of the result, which has `count`, combines the rows of `x` whose id is i. The shape of `x`
// starts with that of `ids`, which need no order. Rows with a negative id are left out.
// An empty segment's sum and mean are 0, its product is 1, and its greatest and least are the
// dtype's lowest and greatest finite numbers.
Value segment_sum(const Value& x, const Value& ids, const Operand& count, Location where = here());
Value segment_mean(const Value& x, const Value& ids, const Operand& count, Location where = here());
Value segment_prod(const Value& x, const Value& ids, const Operand& count, Location where = here());
Value segment_max(const Value& x, const Value& ids, const Operand& count, Location where = here());
Value segment_min(const Value& x, const Value& ids, const Operand& count, Location where = here());
// The softmax over the rows of each segment, in the shape of `x`. No id may be negative.
Value segment_softmax(const Value& x, const Value& ids, const Operand& count,
                      Location where = here());
// How often each number below `count` occurs, as i32. Negative ones are left out.
Value bincount(const Value& ids, const Operand& count, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
