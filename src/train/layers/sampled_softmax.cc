#include <cmath>

#include "train/layers/layer_call.h"
#include "weft/sequence_layers.h"

namespace weft {

Value SampledSoftmax::logits(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  const Value kernel =
      call.weights(kernel_, "kernel", {classes_, call.channels(2)}, options_.initializer);
  return matmul(x, kernel, {.transpose_b = true}) +
         call.weights(bias_, "bias", {classes_}, init::zeros());
}

Value SampledSoftmax::loss(const Value& x, const Value& labels, Location where) {
  train::expect_positive(samples_, "the number of samples", where);
  LayerCall call(*this, options_.name, x, where);
  const DType dtype = train::statistics_dtype(x.dtype());
  call.need(kernel_, "kernel", {classes_, call.channels(2)}, options_.initializer, {dtype});
  call.need(bias_, "bias", {classes_}, init::zeros(), {dtype});
  call.require(x.shape().rank() == 2 && is_integer(labels.dtype()) &&
                   labels.shape().compatible_with({x.shape()[0]}),
               "it takes [batch, channels] and a class number for each row, got " +
                   to_string(x.shape()) + " and " +
                   train::type_text(labels.dtype(), labels.shape()));

  // Class k is drawn with the probability log((k + 2) / (k + 1)) / log(classes + 1).
  Effect advance;
  const double span = std::log1p(double(classes_));
  const Value noise =
      cast(call.noise(call.graph().constant(Tensor::of<std::int64_t>({samples_})), advance), f64);
  const Value drawn = minimum(cast(exp(noise * span) - 1, i64), classes_ - 1);
  const Value own = cast(labels, i64), wide = cast(x, dtype);
  const auto rows = [&](const Variable& variable, const Value& ids) {
    return apply("ResourceGather", {variable.handle(), ids}, {{"dtype", dtype}})[0];
  };
  // Less the log of how often each is expected among the samples, which undoes their bias.
  const auto offsets = [&](const Value& ids) {
    const Value expected = log1p(1 / (cast(ids, f64) + 1)) * (double(samples_) / span);
    return rows(bias_, ids) - cast(log(expected), dtype);
  };
  const Value right = sum(wide * rows(kernel_, own), {.axes = Dims{1}}) + rows(bias_, own);
  const Value others = matmul(wide, rows(kernel_, drawn), {.transpose_b = true}) + offsets(drawn);
  const Value wrong = weft::where(equal(expand_dims(own, 1), drawn), -1e30, others);
  const Value losses =
      sparse_softmax_cross_entropy(concat({expand_dims(right, 1), wrong}, 1), zeros_like(own));
  return train::along_with({advance}, cast(losses, x.dtype()));
}

}  // namespace weft
