#pragma once

// Losses as PyTorch defines them, but with the classes on the last axis. Those that take options
// compute 16-bit floats in f32, and give f32.

#include <cstdint>
#include <optional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

enum class Reduction {
  mean,  // Weighted, so 0 if all the weights are.
  sum,
  none,  // Each loss, times its weight.
};

struct LossOptions {
  // Numbers or bools that broadcast to the losses. A loss whose weight is 0 may even be infinite.
  Value weights;
  Reduction reduction = Reduction::mean;
};

struct CrossEntropyOptions {
  // Examples with this label have the weight 0. Any other that is not a class fails the step.
  std::optional<std::int64_t> ignored_label = -100;
  // [classes]. With class numbers, a mean is weighted by these too.
  Value class_weights;
  // The share of each target that is spread evenly over all the classes.
  double smoothing = 0;
  // As in LossOptions.
  Value weights;
  Reduction reduction = Reduction::mean;
};

// `logits` are [..., classes]. `targets` are [...] class numbers, or [..., classes] probabilities.
Value cross_entropy(const Value& logits, const Value& targets,
                    const CrossEntropyOptions& options = {}, Location where = here());

struct BinaryCrossEntropyOptions {
  // Multiplies the loss of the positive class, and broadcasts to the logits.
  Value positive_weights;
  // As in LossOptions.
  Value weights;
  Reduction reduction = Reduction::mean;
};

// Here and below, the first two arguments must have the same shape.
// `targets` are probabilities, or integers or bools that are 0 or 1.
Value binary_cross_entropy_with_logits(const Value& logits, const Value& targets,
                                       const BinaryCrossEntropyOptions& options = {},
                                       Location where = here());

Value mse_loss(const Value& predictions, const Value& targets, const LossOptions& options = {},
               Location where = here());
Value l1_loss(const Value& predictions, const Value& targets, const LossOptions& options = {},
              Location where = here());
// Half the squared error up to `delta`, and a straight line from there.
Value huber_loss(const Value& predictions, const Value& targets, double delta = 1,
                 const LossOptions& options = {}, Location where = here());
// `max(0, 1 - scores * signs)`, where each sign is -1 or 1.
Value hinge_loss(const Value& scores, const Value& signs, const LossOptions& options = {},
                 Location where = here());
// KL(targets || predictions), for log-probabilities along the last axis, which gives one loss.
Value kl_divergence(const Value& log_predictions, const Value& log_targets,
                    const LossOptions& options = {}, Location where = here());

// Of the vectors along `axis`, which goes. The others broadcast. A vector of zeros gives 0.
Value cosine_similarity(const Value& a, const Value& b, int axis = -1, Location where = here());

// The loss of each row of [batch, classes] logits: against a class number, or a distribution.
Value sparse_softmax_cross_entropy(const Value& logits, const Value& labels,
                                   Location where = here());
Value softmax_cross_entropy(const Value& logits, const Value& probabilities,
                            Location where = here());

}  // namespace weft
#pragma GCC visibility pop
