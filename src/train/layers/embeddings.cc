#include <limits>

#include "train/layers/layer_call.h"
#include "weft/inspect.h"
#include "weft/layers.h"
#include "weft/ops/reductions.h"
#include "weft/ops/sorting.h"

namespace weft {
namespace {

Value rows_of(const Variable& table, const Value& ids) {
  return apply("ResourceGather", {table.handle(), ids}, {{"dtype", table.dtype()}})[0];
}

// An empty `is_kept` keeps all.
Value kept_or(const Value& is_kept, const Value& x, double filler) {
  return is_kept ? where(is_kept, x, filler) : x;
}

// Which ids make a bag: those along the last axis, or those from one offset to the next.
class Bags {
 public:
  Bags(LayerCall& call, const Value& ids, const Value& offsets) : axis_(ids.shape().rank() - 1) {
    if (!offsets) {
      call.require(axis_ >= 0, "the ids must be [..., bag], got " + to_string(ids.shape()));
      return;
    }
    call.require(axis_ == 0 && offsets.shape().rank() == 1 && is_integer(offsets.dtype()),
                 "with offsets, both they and the ids must be vectors of integers, got " +
                     train::type_text(offsets.dtype(), offsets.shape()) + " and " +
                     train::type_text(ids.dtype(), ids.shape()));
    const Value starts = cast(offsets, i64), total = cast(size_of(ids, 0), i64);
    const Value lengths = diff(concat({starts, stack({total})}, 0));
    // They add up to the total only if the first offset is 0.
    const Effect check =
        assert_that(logical_and(all(lengths >= 0), equal(sum(lengths), total)),
                    "the offsets must start at 0, never fall, and not pass the number of ids");
    numbers_ =
        searchsorted(train::along_with({check}, starts), range(0, total), SearchSide::right) - 1;
    count_ = size_of(offsets, 0);
  }

  // Of numbers or rows, one for each id.
  Value sums(const Value& x) const {
    return numbers_ ? segment_sum(x, numbers_, count_) : sum(x, axis_);
  }
  Value maxima(const Value& x) const {
    return numbers_ ? segment_max(x, numbers_, count_) : max(x, axis_);
  }

 private:
  int axis_;
  // With offsets: each id's bag, and how many there are.
  Value numbers_, count_;
};

}  // namespace

Value Embedding::operator()(const Value& ids, Location where) {
  LayerCall call(*this, options_.name, ids, where);
  call.need(table_, "table", {count_, width_}, options_.initializer, {options_.dtype});
  return rows_of(table_, ids);
}

Value EmbeddingBag::operator()(const Value& ids, const BagInputs& inputs, Location where) {
  LayerCall call(*this, options_.name, ids, where);
  const Bags bags(call, ids, inputs.offsets);
  const DType dtype = options_.dtype;
  call.require(is_float(dtype), "the table must hold floats");
  if (inputs.weights) {
    call.require(options_.combine != Combine::max, "a maximum takes no weights");
    call.require(inputs.weights.shape().compatible_with(ids.shape()),
                 "the ids are " + to_string(ids.shape()) + " but their weights are " +
                     to_string(inputs.weights.shape()));
  }
  call.need(table_, "table", {count_, width_}, options_.initializer, {dtype});

  const Value is_kept = options_.padding_id ? not_equal(ids, *options_.padding_id) : Value();
  const Value is_row_kept = is_kept ? expand_dims(is_kept, -1) : Value();
  // The padding need not be a row.
  const Value rows = rows_of(table_, kept_or(is_kept, ids, 0));
  const Value weights = cast(inputs.weights ? inputs.weights : ones_like(ids), dtype);
  const Value totals = expand_dims(bags.sums(kept_or(is_kept, weights, 0)), -1);
  if (options_.combine == Combine::max) {
    const Value greatest =
        bags.maxima(kept_or(is_row_kept, rows, -std::numeric_limits<double>::infinity()));
    return weft::where(totals > 0, greatest, 0);
  }
  const Value sums =
      bags.sums(kept_or(is_row_kept, inputs.weights ? rows * expand_dims(weights, -1) : rows, 0));
  return options_.combine == Combine::sum ? sums : sums / weft::where(equal(totals, 0), 1, totals);
}

}  // namespace weft
