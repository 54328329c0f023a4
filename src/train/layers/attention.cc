#include "train/layers/layer_call.h"
#include "weft/sequence_layers.h"

namespace weft {

Value scaled_dot_product_attention(const Value& queries, const Value& keys, const Value& values,
                                   bool causal, const Value& mask, Location where) {
  return attend(queries, keys, values, {.causal = causal, .mask = mask}, where);
}

Value Attention::operator()(const Value& x, const AttentionInputs& inputs, Location where) {
  LayerCall call(*this, options_.name, x, where);
  const Value& memory = inputs.memory ? inputs.memory : x;
  const std::int64_t channels = call.channels(3);
  call.require(x.shape().rank() == 3 && memory.shape().rank() == 3 && memory.shape()[2] != dynamic,
               "its sequences must be [batch, time, channels] with known channels, got " +
                   to_string(x.shape()) + " and " + to_string(memory.shape()));
  call.require(
      heads_ > 0 && channels % heads_ == 0,
      std::to_string(heads_) + " heads cannot share " + std::to_string(channels) + " channels");
  const std::int64_t width = channels / heads_, key_heads = options_.key_heads.value_or(heads_);
  call.require(key_heads > 0 && heads_ % key_heads == 0, "key_heads must divide the heads");
  const auto project = [&](int part, const std::string& name, const Value& from,
                           std::int64_t heads) {
    const Value kernel = call.weights(kernels_[part], (name + "/kernel").c_str(),
                                      {from.shape()[2], heads * width}, options_.initializer);
    const Value y = train::multiply_last_axis(from, kernel);
    if (!options_.use_bias) return y;
    return y +
           call.weights(biases_[part], (name + "/bias").c_str(), {heads * width}, init::zeros());
  };
  const auto by_head = [&](int part, const char* name, const Value& from, std::int64_t heads) {
    return reshape(project(part, name, from, heads),
                   {size_of(from, 0), size_of(from, 1), heads, width});
  };
  const auto turned = [&](const Value& y) {
    if (!options_.rope) return y;
    if (!inputs.position) return rope(y, {}, *options_.rope);
    return rope(y, reshape(cast(inputs.position, i32), {-1, 1}) + range(0, size_of(y, 1)),
                *options_.rope);
  };
  const Value queries = turned(by_head(0, "query", x, heads_));
  const Value keys = turned(by_head(1, "key", memory, key_heads));
  const Value values = by_head(2, "value", memory, key_heads);
  const AttendOptions options{.causal = options_.causal,
                              .window = options_.window,
                              .mask = inputs.mask,
                              .bias = inputs.bias,
                              .dropout = inputs.mode == Mode::training ? options_.dropout : 0};
  const Value mixed = inputs.position
                          ? cache_.attend(queries, keys, values, inputs.position, options)
                          : attend(queries, keys, values, options);
  return project(3, "output", reshape(mixed, {size_of(x, 0), size_of(x, 1), channels}), heads_);
}

}  // namespace weft
