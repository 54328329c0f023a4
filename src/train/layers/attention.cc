#include "weft/ops/attention.h"

#include "train/layers/layer_call.h"
#include "weft/sequence_layers.h"

namespace weft {

Value scaled_dot_product_attention(const Value& queries, const Value& keys, const Value& values,
                                   bool causal, const Value& mask, Location where) {
  return attend(queries, keys, values, {.causal = causal, .mask = mask}, where);
}

Value Attention::operator()(const Value& x, const AttentionInputs& inputs, Location where) {
  train::LayerCall call(*this, options_.name, x, where);
  const Value& memory = inputs.memory ? inputs.memory : x;
  const std::int64_t channels = call.channels(3);
  call.require(x.shape().rank() == 3 && memory.shape().rank() == 3 && memory.shape()[2] != dynamic,
               "its sequences must be [batch, time, channels] with known channels, got " +
                   to_string(x.shape()) + " and " + to_string(memory.shape()));
  call.require(
      heads_ > 0 && channels % heads_ == 0,
      std::to_string(heads_) + " heads cannot share " + std::to_string(channels) + " channels");
  const auto project = [&](int part, const std::string& name, const Value& from) {
    const Value kernel = call.weights(kernels_[part], (name + "/kernel").c_str(),
                                      {from.shape()[2], channels}, options_.initializer);
    return train::multiply_last_axis(from, kernel) +
           call.weights(biases_[part], (name + "/bias").c_str(), {channels}, init::zeros());
  };
  const auto with_channels = [&](const Value& y, const Dims& last) {
    const Value sizes = call.graph().constant(Tensor::of(last).cast(i32));
    Dims dims{y.shape()[0], y.shape()[1]};
    dims.insert(dims.end(), last.begin(), last.end());
    const Value reshaped = reshape(y, concat({slice(shape_of(y), {0}, {2}), sizes}, 0));
    return apply("EnsureShape", {reshaped}, {{"shape", Shape(dims)}})[0];
  };
  const Dims by_head{heads_, channels / heads_};
  const Value queries = with_channels(project(0, "query", x), by_head);
  const Value keys = with_channels(project(1, "key", memory), by_head);
  const Value values = with_channels(project(2, "value", memory), by_head);
  const Value mixed =
      scaled_dot_product_attention(queries, keys, values, options_.causal, inputs.mask);
  return project(3, "output", with_channels(mixed, {channels}));
}

}  // namespace weft
