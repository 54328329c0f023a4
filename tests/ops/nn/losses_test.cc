#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

// Long doubles hold the exponential of any logit here, so nothing needs shifting.
double log_probability(const Tensor& logits, const Dims& index) {
  long double total = 0;
  const int last = logits.shape().rank() - 1;
  for (std::int64_t c = 0; c < logits.shape()[last]; ++c) {
    total += std::exp(static_cast<long double>(at(logits, with_entry(index, last, c))));
  }
  return static_cast<double>(at(logits, index) - std::log(total));
}

Tensors cross_entropy(const Tensors& in, const Attrs&) {
  const Tensor logits = each([](double x, double) { return x; })(in, {})[0];
  const Tensor labels = each([](double, double y) { return y; })(in, {})[0];
  const Tensor loss(f64, {logits.shape()[0]});
  const Tensor backprop = tabulate(logits.shape(), [&](const Dims& i) {
    if (at(labels, i) != 0) element(loss, {i[0]}) -= at(labels, i) * log_probability(logits, i);
    return std::exp(log_probability(logits, i)) - at(labels, i);
  });
  return {loss, backprop};
}

Tensors sparse_cross_entropy(const Tensors& in, const Attrs&) {
  const auto is_label = [&](const Dims& i) { return at(in[1], {i[0]}) == double(i[1]); };
  return cross_entropy({in[0], tabulate(in[0].shape(), is_label)}, {});
}

const OpCases cases([] {
  const Tensor logits = uniform({2, 3}, -4, 4);
  const Tensor labels = values({0.25, 0.25, 0.5, 0, 1, 0}, {2, 3});
  const Tensor extreme = values({1000, 999, -1000, -INFINITY, 2, 3}, {2, 3});
  const std::vector<Sample> rows = {{{uniform({2, 3, 19}, -5, 5)}},
                                    {{uniform({1})}},
                                    {{uniform({0, 3})}},
                                    {{uniform({3, 0})}},
                                    {.inputs = {extreme}, .differentiate = false}};
  const Tensor scores = values({1, 3, 2, 5, 5, 5, 1, NAN, 0, 3, 2, 1, 3, 2, 1}, {5, 3}).cast(f32);
  const Tensor targets = ints({2, 2, 0, 2, 3});
  return std::vector<OpCase>{
      {
          .op = "Softmax",
          .reference = [](const Tensors& in, const Attrs&) -> Tensors {
            return {tabulate(in[0].shape(),
                             [&](const Dims& i) { return std::exp(log_probability(in[0], i)); })};
          },
          .samples = rows,
          .rejects = {{{real(1)}, {}, "rank"}},
      },
      {
          .op = "LogSoftmax",
          .reference = [](const Tensors& in, const Attrs&) -> Tensors {
            return {
                tabulate(in[0].shape(), [&](const Dims& i) { return log_probability(in[0], i); })};
          },
          .samples = rows,
      },
      {
          .op = "SoftmaxCrossEntropyWithLogits",
          .reference = cross_entropy,
          // As in TensorFlow, the gradient relies on each row of labels summing to one.
          .samples = {{{logits, labels}},
                      {{logits, values({0.5, 0.125, 0.375})}},
                      {{uniform({1, 3}), labels}},
                      {{uniform({0, 3}), uniform({0, 3})}}},
          .rejects = {{{logits, uniform({2, 4})}, {}, "broadcast"},
                      {{uniform({3}), uniform({3})}, {}, "matrix"}},
      },
      {
          .op = "SparseSoftmaxCrossEntropyWithLogits",
          .reference = sparse_cross_entropy,
          .samples = {{{uniform({4, 19}, -5, 5), ints({0, 18, 7, 7})}},
                      {{logits, ints({2, 0}).cast(i64)}},
                      {{uniform({0, 3}), ints({})}},
                      {.inputs = {extreme, ints({2, 1})}, .differentiate = false}},
          .rejects = {{{logits, ints({0, 3})}, {}, "the label 3 is outside [0, 3)"},
                      {{logits, ints({-1, 0})}, {}, "the label -1"},
                      {{logits, ints({0})}, {}, "2 rows but labels has 1"}},
      },
      {
          .op = "L2Loss",
          .samples = {{{values({1, -2, 3, 4}, {2, 2})}, {}, {real(15)}},
                      {{real(3)}, {}, {real(4.5)}},
                      {{uniform({0, 2})}, {}, {real(0)}}},
      },
      {
          .op = "InTopK",
          .samples = {{{scores, targets}, {{"k", 2}}, {bools({true, true, false, false, false})}}},
      },
      {
          .op = "InTopKV2",
          .samples =
              {{{scores, targets, integer(1)}, {}, {bools({false, true, false, false, false})}},
               {{scores, targets, integer(9)}, {}, {bools({true, true, false, true, false})}}},
          .rejects = {{{scores, ints({1}), integer(1)}, {}, "5 rows"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
