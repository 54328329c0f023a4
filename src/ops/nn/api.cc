#include "graph/build/backward.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"

namespace weft {
namespace {

const char* name_of(Padding padding) { return padding == Padding::same ? "SAME" : "VALID"; }

// With ones for the batch and the channels.
Dims per_axis(Size2 size) { return {1, size[0], size[1], 1}; }

Attrs pool_attrs(const PoolOptions& options) {
  return {{"ksize", per_axis(options.window)},
          {"strides", per_axis(options.strides.value_or(options.window))},
          {"padding", name_of(options.padding)}};
}

}  // namespace

Value relu(const Value& x, Location where) { return call("Relu", {x}, {}, where); }

Value gelu(const Value& x, Location where) {
  constexpr double sqrt_half = 0.70710678118654752440;
  const auto blame = x.graph().attribute_to(where);
  return 0.5 * x * (1 + erf(x * sqrt_half));
}

Value softmax(const Value& logits, Location where) { return call("Softmax", {logits}, {}, where); }

Value log_softmax(const Value& logits, Location where) {
  return call("LogSoftmax", {logits}, {}, where);
}

Value sparse_softmax_cross_entropy(const Value& logits, const Value& labels, Location where) {
  return call("SparseSoftmaxCrossEntropyWithLogits", {logits, labels}, {}, where);
}

Value softmax_cross_entropy(const Value& logits, const Value& probabilities, Location where) {
  return call("SoftmaxCrossEntropyWithLogits", {logits, probabilities}, {}, where);
}

Value conv2d(const Value& images, const Value& kernel, const ConvOptions& options, Location where) {
  return call("Conv2D", {images, kernel},
              {{"strides", per_axis(options.strides)},
               {"padding", name_of(options.padding)},
               {"dilations", per_axis(options.dilations)}},
              where);
}

Value bias_add(const Value& x, const Value& bias, Location where) {
  return call("BiasAdd", {x, bias}, {}, where);
}

Value max_pool(const Value& images, const PoolOptions& options, Location where) {
  return call("MaxPool", {images}, pool_attrs(options), where);
}

Value avg_pool(const Value& images, const PoolOptions& options, Location where) {
  return call("AvgPool", {images}, pool_attrs(options), where);
}

}  // namespace weft
