// Biases, batch normalisation and local response normalisation.

#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

using Formula = std::function<double(const Dims& index, const Dims& channel)>;

// Evaluates formulas over images, with each element's channel at hand.
struct Images {
  Images(const Tensor& x, const Attrs& attrs)
      : shape(x.shape()), axis(channel_axis(attrs, shape.rank())) {}

  double samples() const { return double(shape.count()) / double(shape[axis]); }
  Tensor map(const Formula& formula) const {
    return tabulate(shape, [&](const Dims& i) { return formula(i, {i[axis]}); });
  }
  Tensor sum(const Formula& formula) const {
    const Tensor sums(f64, {shape[axis]});
    for_each_index(shape,
                   [&](const Dims& i) { element(sums, {i[axis]}) += formula(i, {i[axis]}); });
    return sums;
  }

  Shape shape;
  int axis;
};

Tensors add_bias(const Tensors& in, const Attrs& attrs) {
  return {Images(in[0], attrs).map([&](auto& i, auto& c) { return at(in[0], i) + at(in[1], c); })};
}

double deviation(const Tensor& variance, const Dims& c, const Attrs& attrs) {
  return std::sqrt(at(variance, c) + setting(attrs, "epsilon", 1e-4F));
}

Tensors batch_norm(const Tensors& in, const Attrs& attrs) {
  const Images images(in[0], attrs);
  const double n = images.samples(), weight = setting(attrs, "exponential_avg_factor", 1.0F);
  Tensor mean = in[3], variance = in[4], new_mean = mean, new_variance = variance;
  if (setting(attrs, "is_training", true)) {
    mean = images.sum([&](auto& i, auto&) { return at(in[0], i) / n; });
    variance =
        images.sum([&](auto& i, auto& c) { return std::pow(at(in[0], i) - at(mean, c), 2) / n; });
    const auto blend = [&](const Tensor& old, const Tensor& batch, double factor) {
      return tabulate(batch.shape(), [&](const Dims& c) {
        return weight * factor * at(batch, c) + (weight == 1 ? 0 : (1 - weight) * at(old, c));
      });
    };
    new_mean = blend(in[3], mean, 1);
    new_variance = blend(in[4], variance, n > 1 ? n / (n - 1) : 1);
  }
  const Tensor y = images.map([&](auto& i, auto& c) {
    return (at(in[0], i) - at(mean, c)) / deviation(variance, c, attrs) * at(in[1], c) +
           at(in[2], c);
  });
  return {y, new_mean, new_variance, mean, variance};
}

Tensors batch_norm_grad(const Tensors& in, const Attrs& attrs) {
  const Images images(in[1], attrs);
  const auto normal = [&](const Dims& i, const Dims& c) {
    return (at(in[1], i) - at(in[3], c)) / deviation(in[4], c, attrs);
  };
  const Tensor by_scale = images.sum([&](auto& i, auto& c) { return at(in[0], i) * normal(i, c); });
  const Tensor by_offset = images.sum([&](auto& i, auto&) { return at(in[0], i); });
  const double share = setting(attrs, "is_training", true) ? 1 / images.samples() : 0;
  const Tensor by_x = images.map([&](auto& i, auto& c) {
    return at(in[2], c) / deviation(in[4], c, attrs) *
           (at(in[0], i) - share * (at(by_offset, c) + normal(i, c) * at(by_scale, c)));
  });
  return {by_x, by_scale, by_offset};
}

Tensors global_normalization(const Tensors& in, const Attrs& attrs) {
  return {Images(in[0], attrs).map([&](auto& i, auto& c) {
    const double scale = setting<bool>(attrs, "scale_after_normalization") ? at(in[4], c) : 1;
    const double variance = at(in[2], c) + setting<float>(attrs, "variance_epsilon");
    return (at(in[0], i) - at(in[1], c)) / std::sqrt(variance) * scale + at(in[3], c);
  })};
}

Tensors local_response(const Tensors& in, const Attrs& attrs) {
  const auto radius = setting<std::int64_t>(attrs, "depth_radius", 5);
  return {tabulate(in[0].shape(), [&](const Dims& i) {
    double squares = 0;
    for (std::int64_t c = 0; c < in[0].shape()[3]; ++c) {
      if (std::abs(c - i[3]) <= radius) squares += std::pow(at(in[0], with_entry(i, 3, c)), 2);
    }
    const double norm = setting(attrs, "bias", 1.0F) + setting(attrs, "alpha", 1.0F) * squares;
    return at(in[0], i) / std::pow(norm, setting(attrs, "beta", 0.5F));
  })};
}

const OpCases cases([] {
  const Attrs nchw = {{"data_format", "NCHW"}}, inference = {{"is_training", false}};
  const Attrs averaged = {{"exponential_avg_factor", 0.25}, {"epsilon", 0.01}};
  const Tensor x = uniform({2, 3, 4, 3}, -1, 3), dy = uniform({2, 3, 4, 3}), none = uniform({0});
  const Tensor scale = values({1.5, -0.5, 2}), offset = values({0.25, 1, -1});
  const Tensor mean = values({1, 0.5, 0.75}), variance = values({1.25, 0.5, 2});
  const std::vector<Input> all = {x, scale, offset, mean, variance};
  const std::vector<Input> mixed = {x, scale.cast(f32), offset.cast(f32), mean.cast(f32),
                                    variance.cast(f32)};
  const std::vector<Input> backward = {dy, x, scale, mean, variance};
  const std::vector<Input> backward_v3 = {dy, x, scale, mean, variance, real(0)};
  const Attrs response = {{"depth_radius", 2}, {"bias", 2.0}, {"alpha", 0.5}, {"beta", 0.75}};
  const Tensor pixels = uniform({1, 2, 2, 7}), pixel_gradient = uniform({1, 2, 2, 7}, -1, 1);
  return std::vector<OpCase>{
      {
          .op = "BiasAdd",
          .dtypes = {f32, f64, f16, i32},
          .reference = add_bias,
          .samples = {{{x, scale}},
                      {{uniform({2, 3, 5, 2}), scale}, nchw},
                      {{uniform({2, 3}), scale}, nchw},
                      {{uniform({0, 3}), scale}}},
          .rejects = {{{x, uniform({4})}, {}, "3 channels but the bias has 4"},
                      {{scale, scale}, {}, "rank"}},
      },
      {.op = "BiasAddV1", .reference = add_bias, .samples = {{{x, scale}}}},
      {
          .op = "BiasAddGrad",
          .reference = [](const Tensors& in, const Attrs& attrs) -> Tensors {
            return {Images(in[0], attrs).sum([&](auto& i, auto&) { return at(in[0], i); })};
          },
          .samples = {{{x}}, {{uniform({2, 3, 5})}, nchw}, {{uniform({0, 3})}}},
      },
      {
          .op = "FusedBatchNorm",
          .dtypes = {f32, f64},
          .reference = batch_norm,
          .samples = {{{x, scale, offset, none, none}}, {all, with_settings(nchw, inference)}},
      },
      {
          .op = "FusedBatchNormV2",
          .dtypes = {f32, f64},
          .reference = batch_norm,
          .samples = {{all, averaged}, {.inputs = mixed, .dtypes = {f16}}},
      },
      {
          .op = "FusedBatchNormV3",
          .dtypes = {f32, f64},
          .reference = batch_norm,
          .samples = {{all},
                      {all, inference},
                      {all, with_settings(nchw, averaged)},
                      {{uniform({2, 3, 2, 2, 2}), scale, offset, none, none},
                       {{"data_format", "NCDHW"}}},
                      {{uniform({1, 1, 1, 3}), scale, offset, mean, variance}, averaged},
                      {{uniform({0, 2, 2, 3}), scale, offset, mean, variance}, inference},
                      // A mean that dwarfs the deviation must not swamp the offset.
                      {.inputs = {values({4096, 9, 7, 4096, 9.5, 7}, {2, 1, 1, 3}), scale, offset,
                                  none, none},
                       .differentiate = false},
                      {.inputs = mixed, .attrs = inference, .dtypes = {f16, bf16}}},
          .rejects = {{{x, uniform({4}), offset, mean, variance}, {}, "scale must have the shape"},
                      {{x, scale, offset, none, none}, inference, "mean must have the shape"},
                      {{uniform({2, 3}), scale, offset, mean, variance}, {}, "rank 4 or 5"}},
      },
      {
          .op = "FusedBatchNormGrad",
          .dtypes = {f32, f64},
          .reference = batch_norm_grad,
          .samples = {{backward}, {backward, with_settings(nchw, inference)}},
      },
      {
          .op = "FusedBatchNormGradV2",
          .dtypes = {f32, f64},
          .reference = batch_norm_grad,
          .samples = {{backward, {{"epsilon", 0.5}}}},
      },
      {
          .op = "FusedBatchNormGradV3",
          .dtypes = {f32, f64},
          .reference = batch_norm_grad,
          .samples = {{backward_v3, nchw}, {backward_v3, inference}},
          .rejects = {{{uniform({1, 3, 4, 3}), x, scale, mean, variance, none}, {}, "same shape"}},
      },
      {
          .op = "BatchNormWithGlobalNormalization",
          .reference = global_normalization,
          .samples = {{{x, mean, variance, offset, scale},
                       {{"variance_epsilon", 0.25}, {"scale_after_normalization", true}}},
                      {{x, mean, variance, offset, scale},
                       {{"variance_epsilon", 0.001}, {"scale_after_normalization", false}}}},
      },
      {
          .op = "LRN",
          .reference = local_response,
          .samples = {{{pixels}, response},
                      {{uniform({1, 1, 2, 3})}},
                      {{pixels}, {{"depth_radius", 0}}}},
          .rejects = {{{pixels}, {{"depth_radius", -1}}, "depth_radius"}, {{scale}, {}, "rank 4"}},
      },
      {
          .op = "LRNGrad",
          .reference = [](const Tensors& in, const Attrs& attrs) -> Tensors {
            const auto forward = [&](const Tensor& x) { return local_response({x}, attrs); };
            return {numeric_gradient(forward, in[1], {in[0]})};
          },
          .samples = {{{pixel_gradient, pixels, local_response({pixels}, response)[0]}, response}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
