#include "graph/op/registry.h"

namespace weft {
namespace nn {

std::span<const OpDef> activation_ops();
std::span<const OpDef> attention_ops();
std::span<const OpDef> batch_norm_ops();
std::span<const OpDef> bias_ops();
std::span<const OpDef> convolution_ops();
std::span<const OpDef> dilation_ops();
std::span<const OpDef> local_response_ops();
std::span<const OpDef> loss_ops();
std::span<const OpDef> nibble_product_ops();
std::span<const OpDef> pooling_ops();
std::span<const OpDef> quantized_ops();

}  // namespace nn

namespace ctc {

std::span<const OpDef> decoder_ops();
std::span<const OpDef> loss_ops();

}  // namespace ctc

namespace rnn {

std::span<const OpDef> params_ops();
std::span<const OpDef> sequence_ops();

}  // namespace rnn

void add_nn_ops(Registry& registry) {
  using namespace nn;
  for (const auto family :
       {activation_ops, attention_ops, batch_norm_ops, bias_ops, convolution_ops, ctc::decoder_ops,
        ctc::loss_ops, dilation_ops, local_response_ops, loss_ops, nibble_product_ops, pooling_ops,
        quantized_ops, rnn::params_ops, rnn::sequence_ops}) {
    registry.add(family());
  }
}

}  // namespace weft
