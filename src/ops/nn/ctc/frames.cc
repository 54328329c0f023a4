#include "ops/nn/ctc/frames.h"

#include "ops/nn/layout.h"

namespace weft::ctc {

Dims logits_sizes(const Inference& op, int lengths_input) {
  Dims sizes = nn::dims_of_rank(op, 0, 3);
  require(sizes[2] != 0, "inputs must have at least one class, got ", op.shape(0));
  nn::require_shape(op, lengths_input, {sizes[1]});
  return sizes;
}

Dims sequence_lengths(const HostCall& op, int lengths_input) {
  Dims lengths = op.ints(lengths_input);
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= op.shape(0)[0], "sequence_length must be from 0 to ",
            op.shape(0)[0], ", got ", length);
  }
  return lengths;
}

void log_softmax_of(const Tensor& logits, int64_t frame, int64_t sequence, double* into) {
  const int64_t classes = logits.shape()[2];
  const auto compute = [&]<class T>(std::span<T> all) {
    const auto row = all.subspan((frame * logits.shape()[1] + sequence) * classes, classes);
    const T greatest = std::ranges::max(row);
    double total = 0;
    for (const T logit : row) total += std::exp(logit - greatest);
    const double shift = greatest + std::log(total);
    for (const T logit : row) *into++ = logit - shift;
  };
  logits.dtype() == f64 ? compute(logits.data<double>()) : compute(logits.data<float>());
}

}  // namespace weft::ctc
