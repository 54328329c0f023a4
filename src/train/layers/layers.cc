#include "weft/layers.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "train/layers/layer_call.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using train::along_with;

struct Normalized {
  Value y;
  // Of the batch, in training. The variance is the unbiased estimate.
  Value mean, variance;
};

// `vectors` are the scale, the offset, the moving mean and the moving variance.
Normalized normalize_images(const Value& x, const Values& vectors, double epsilon, Mode mode) {
  const Values outputs =
      apply("FusedBatchNormV3", {x, vectors[0], vectors[1], vectors[2], vectors[3]},
            {{"epsilon", epsilon}, {"is_training", mode == Mode::training}});
  return {outputs[0], outputs[1], outputs[2]};
}

// The same for the ranks and dtypes that TensorFlow has no fused kernel for.
Normalized normalize_any(const Value& input, const Values& vectors, double epsilon, Mode mode) {
  const Value x = cast(input, vectors[0].dtype());
  Value center = vectors[2], variance = vectors[3], unbiased;
  if (mode == Mode::training) {
    Dims axes(x.shape().rank() - 1);
    std::iota(axes.begin(), axes.end(), 0);
    center = mean(x, {.axes = axes});
    variance = mean(square(x - center), {.axes = axes});
    const Value samples = prod(cast(slice(shape_of(x), {0}, {std::ssize(axes)}), x.dtype()));
    unbiased = variance * (samples / maximum(samples - 1, 1));
  }
  const Value y = (x - center) * (vectors[0] * rsqrt(variance + epsilon)) + vectors[1];
  return {cast(y, input.dtype()), center, unbiased};
}

}  // namespace

std::uint64_t next_layer_number() {
  static std::atomic<std::uint64_t> count;
  return ++count;
}

Value Dense::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  const Value y = train::multiply_last_axis(
      x, call.weights(kernel_, "kernel", {call.channels(1), units_}, options_.initializer));
  return options_.use_bias ? call.biased(y, bias_, units_) : y;
}

Value LocallyConnected::operator()(const Value& images, Location where) {
  LayerCall call(*this, options_.name, images, where);
  const std::int64_t inputs = call.channels(4) * window_[0] * window_[1];
  const Value patches = apply("ExtractImagePatches", {images},
                              {{"ksizes", Dims{1, window_[0], window_[1], 1}},
                               {"strides", Dims{1, options_.strides[0], options_.strides[1], 1}},
                               {"rates", Dims{1, 1, 1, 1}},
                               {"padding", "VALID"}})[0];
  const std::int64_t height = patches.shape()[1], width = patches.shape()[2];
  call.require(height != dynamic && width != dynamic, "the images' height and width must be known");
  // Glorot's, for the fans of one position.
  const double limit = std::sqrt(6.0 / double(std::max<std::int64_t>(inputs + filters_, 1)));
  const Value kernel =
      call.weights(kernel_, "kernel", {height, width, inputs, filters_},
                   options_.initializer ? options_.initializer : init::uniform(-limit, limit));
  return einsum("bhwi,hwio->bhwo", {patches, kernel}) +
         call.weights(bias_, "bias", {height, width, filters_}, init::zeros());
}

Value BatchNorm::operator()(const Value& x, Mode mode, Location where) {
  train::expect_fraction(options_.momentum, "batch norm's momentum", where);
  train::expect_epsilon(options_.epsilon, where);
  LayerCall call(*this, options_.name, x, where);
  const Dims vector = {call.channels(2)};
  const DType dtype = train::statistics_dtype(x.dtype());
  call.need(scale_, "scale", vector, init::ones(), {dtype});
  call.need(offset_, "offset", vector, init::zeros(), {dtype});
  call.need(moving_mean_, "moving_mean", vector, init::zeros(), {dtype, false});
  call.need(moving_variance_, "moving_variance", vector, init::ones(), {dtype, false});

  const Value old_mean = moving_mean_, old_variance = moving_variance_;
  const auto normalize = x.shape().rank() == 4 && dtype == f32 ? normalize_images : normalize_any;
  const Normalized batch =
      normalize(x, {scale_, offset_, old_mean, old_variance}, options_.epsilon, mode);
  if (mode == Mode::inference) return batch.y;
  const double pace = 1 - options_.momentum;
  return along_with({moving_mean_.assign_add((batch.mean - old_mean) * pace),
                     moving_variance_.assign_add((batch.variance - old_variance) * pace)},
                    batch.y);
}

Value LayerNorm::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  return layer_norm(x, {call.for_each_channel(scale_, "scale", init::ones()),
                        call.for_each_channel(offset_, "offset", init::zeros()), options_.epsilon});
}

Value RMSNorm::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  return rms_norm(x, {.scale = call.for_each_channel(scale_, "scale", init::ones()),
                      .epsilon = options_.epsilon});
}

Value GroupNorm::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  return group_norm(x, groups_,
                    {call.for_each_channel(scale_, "scale", init::ones()),
                     call.for_each_channel(offset_, "offset", init::zeros()), options_.epsilon});
}

Value Dropout::operator()(const Value& x, Mode mode, Location where) const {
  train::expect_fraction(rate_, "dropout's rate", where);
  if (mode == Mode::inference || rate_ == 0) return x;
  LayerCall call(*this, options_.name, x, where);
  call.require(is_float(x.dtype()),
               "the input must be floats, got " + std::string(name_of(x.dtype())));
  Effect advance;
  const Value kept = call.noise(shape_of(x), advance) >= rate_;
  return along_with({advance}, weft::where(kept, x * (1 / (1 - rate_)), 0));
}

Value Parameter::operator()(const Value& beside, Location where) {
  LayerCall call(*this, options_.name, beside, where);
  call.require(is_float(beside.dtype()), "it must be used with floats");
  return call.weights(variable_, "tensor", dims_, options_.initializer);
}

}  // namespace weft
