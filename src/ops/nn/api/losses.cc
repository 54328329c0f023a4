#include "weft/ops/losses.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ops/api/typed_call.h"
#include "weft/ops/activations.h"
#include "weft/ops/movement.h"
#include "weft/ops/norms.h"

namespace weft {
namespace {

Value row_sums(const Value& x) { return sum(x, -1); }

// Either may be empty, which stands for ones.
Value times(const Value& a, const Value& b) { return a && b ? a * b : a ? a : b; }

Value one_for_zero(const Value& divisor) { return where(equal(divisor, 0), 1, divisor); }

// `shares` are what each loss adds to a mean's divisor, apart from its weight.
Value reduced(const Value& losses, const LossOptions& options, const Value& shares = {}) {
  Value weights, weighted = losses;
  if (options.weights) {
    weights = broadcast_to(cast(options.weights, losses.dtype()), shape_of(losses));
    weighted = where(equal(weights, 0), 0, losses) * weights;
  }
  if (options.reduction == Reduction::none) return weighted;
  if (options.reduction == Reduction::sum) return sum(weighted);
  const Value counted = times(weights, shares);
  return counted ? sum(weighted) / one_for_zero(sum(counted)) : mean(weighted);
}

// A [n, 1] beside a [n] would broadcast, and train without complaint towards the mean.
Values alike(const TypedCall& typed, const Value& predictions, const Value& targets) {
  typed.require(predictions.shape().compatible_with(targets.shape()), "the predictions are ",
                predictions.shape(), " but the targets are ", targets.shape());
  const Value wide = typed.wide(predictions);
  return {wide, cast(targets, wide.dtype())};
}

Value errors(const TypedCall& typed, const Value& predictions, const Value& targets) {
  const Values pair = alike(typed, predictions, targets);
  return pair[0] - pair[1];
}

// The cross-entropy ops take matrices, and give the loss and its gradient in one pass.
Value as_rows(const Value& x) {
  return x.shape().rank() == 1 ? expand_dims(x, 0) : flatten(x, 0, -2);
}

Value one_for_each_row(const Value& losses, const Value& logits) {
  const int rank = logits.shape().rank();
  if (rank <= 2) return rank == 2 ? losses : squeeze(losses, 0);
  Values sizes;
  for (int axis = 0; axis < rank - 1; ++axis) sizes.push_back(size_at(logits, axis));
  return reshape(losses, stack(sizes));
}

// The op's gradient holds only for targets that add up to one, so `totals` are their sums.
Value against_distributions(const Value& logits, const Value& targets, const Value& totals) {
  const Value normalized = targets / expand_dims(one_for_zero(totals), -1);
  return one_for_each_row(softmax_cross_entropy(as_rows(logits), as_rows(normalized)), logits) *
         totals;
}

Value smoothed(const Value& targets, double smoothing) {
  if (smoothing == 0) return targets;
  return targets * (1 - smoothing) + smoothing / cast(size_at(targets, -1), targets.dtype());
}

Value against_classes(const Value& logits, Value labels, const CrossEntropyOptions& options) {
  const DType dtype = logits.dtype();
  const bool is_narrow = !options.ignored_label || std::in_range<int>(*options.ignored_label);
  if (labels.dtype() != i32 || !is_narrow) labels = cast(labels, i64);
  Value weights = options.weights ? cast(options.weights, dtype) : Value();
  if (options.ignored_label) {
    const Value is_kept = not_equal(labels, *options.ignored_label);
    weights = times(weights, cast(is_kept, dtype));
    labels = where(is_kept, labels, 0);
  }
  const Value one = Operand(1).resolve(logits.graph(), dtype);
  const Value class_weights = options.class_weights
                                  ? cast(options.class_weights, dtype)
                                  : broadcast_to(one, stack({size_at(logits, -1)}));
  const double smoothing = options.smoothing;
  // Where the dense op is used, this is also what refuses a label that is no class.
  const Value shares =
      options.class_weights || smoothing > 0 ? gather(class_weights, labels) : Value();
  Value losses;
  if (smoothing == 0) {
    const Value rows = sparse_softmax_cross_entropy(as_rows(logits), reshape(labels, {-1}));
    losses = times(one_for_each_row(rows, logits), shares);
  } else {
    const Value hot = call("OneHot", {labels, size_at(logits, -1), one, zeros_like(one)});
    losses = against_distributions(logits, smoothed(hot, smoothing) * class_weights,
                                   shares * (1 - smoothing) + mean(class_weights) * smoothing);
  }
  return reduced(losses, {weights, options.reduction}, shares);
}

}  // namespace

Value cross_entropy(const Value& logits, const Value& targets, const CrossEntropyOptions& options,
                    Location where) {
  const TypedCall typed("cross_entropy", logits, where);
  const Shape& shape = logits.shape();
  typed.require(shape.rank() >= 1, "the logits must be [..., classes], got ", shape);
  typed.require(options.smoothing >= 0 && options.smoothing <= 1,
                "the smoothing must be in [0, 1], got ", options.smoothing);
  if (options.class_weights) {
    typed.require(options.class_weights.shape().compatible_with({shape[-1]}), "the logits are ",
                  shape, " but the class weights are ", options.class_weights.shape());
  }
  if (is_integer(targets.dtype())) {
    const Shape leading = subrange(shape.dims(), 0, shape.rank() - 1);
    typed.require(targets.shape().compatible_with(leading), "logits of ", shape,
                  " need class numbers of ", leading, ", got ", targets.shape());
    return against_classes(typed.wide(logits), targets, options);
  }
  const Values pair = alike(typed, logits, targets);
  Value wanted = smoothed(ensure_shape(pair[1], shape), options.smoothing);
  if (options.class_weights) wanted = wanted * cast(options.class_weights, wanted.dtype());
  return reduced(against_distributions(pair[0], wanted, row_sums(wanted)),
                 {options.weights, options.reduction});
}

Value binary_cross_entropy_with_logits(const Value& logits, const Value& targets,
                                       const BinaryCrossEntropyOptions& options, Location where) {
  const TypedCall typed("binary_cross_entropy_with_logits", logits, where);
  const Values pair = alike(typed, logits, targets);
  const Value &x = pair[0], &y = pair[1];
  const Value positive =
      options.positive_weights ? y * cast(options.positive_weights, y.dtype()) : y;
  return reduced(positive * softplus(-x) + (1 - y) * softplus(x),
                 {options.weights, options.reduction});
}

Value mse_loss(const Value& predictions, const Value& targets, const LossOptions& options,
               Location where) {
  const TypedCall typed("mse_loss", predictions, where);
  return reduced(square(errors(typed, predictions, targets)), options);
}

Value l1_loss(const Value& predictions, const Value& targets, const LossOptions& options,
              Location where) {
  const TypedCall typed("l1_loss", predictions, where);
  return reduced(abs(errors(typed, predictions, targets)), options);
}

Value huber_loss(const Value& predictions, const Value& targets, double delta,
                 const LossOptions& options, Location where) {
  const TypedCall typed("huber_loss", predictions, where);
  typed.require(delta > 0, "delta must be positive, got ", delta);
  const Value error = errors(typed, predictions, targets);
  const Value bounded = minimum(maximum(error, -delta), delta);
  return reduced(bounded * (error - 0.5 * bounded), options);
}

Value hinge_loss(const Value& scores, const Value& signs, const LossOptions& options,
                 Location where) {
  const TypedCall typed("hinge_loss", scores, where);
  const Values pair = alike(typed, scores, signs);
  return reduced(relu(1 - pair[0] * pair[1]), options);
}

Value kl_divergence(const Value& log_predictions, const Value& log_targets,
                    const LossOptions& options, Location where) {
  const TypedCall typed("kl_divergence", log_predictions, where);
  const Values pair = alike(typed, log_predictions, log_targets);
  const Value is_impossible = equal(pair[1], -std::numeric_limits<double>::infinity());
  return reduced(row_sums(exp(pair[1]) * weft::where(is_impossible, 0, pair[1] - pair[0])),
                 options);
}

Value cosine_similarity(const Value& a, const Value& b, int axis, Location where) {
  const TypedCall typed("cosine_similarity", a, where);
  // Broadcasting lines the axes up from the end.
  const int from_end = axis < 0 ? axis : axis - std::max(a.shape().rank(), b.shape().rank());
  typed.require(axis < 0 || (a.shape().has_rank() && b.shape().has_rank() && from_end < 0),
                "there is no axis ", axis, " in ", a.shape(), " and ", b.shape());
  const Value products =
      l2_normalize(typed.wide(a), from_end) * l2_normalize(typed.wide(b), from_end);
  return cast(sum(products, from_end), a.dtype());
}

Value sparse_softmax_cross_entropy(const Value& logits, const Value& labels, Location where) {
  return call("SparseSoftmaxCrossEntropyWithLogits", {logits, labels}, {}, where);
}

Value softmax_cross_entropy(const Value& logits, const Value& probabilities, Location where) {
  return call("SoftmaxCrossEntropyWithLogits", {logits, probabilities}, {}, where);
}

}  // namespace weft
