#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

using std::int64_t;

// Keys' cubic convolution kernel.
double cubic(double a, double d) {
  return d < 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
               : a * (d * d * d - 5 * d * d + 8 * d - 4);
}

// Each original pixel's share in the resized pixel `j`, along one axis.
std::vector<double> shares(const std::string& op, const Attrs& attrs, int64_t from, int64_t to,
                           int64_t j) {
  const bool aligns = setting<bool>(attrs, "align_corners");
  const double half = setting<bool>(attrs, "half_pixel_centers") ? 0.5 : 0;
  const double scale = aligns && to > 1 ? double(from - 1) / double(to - 1) : double(from) / to;
  const double center = (j + half) * scale - half, below = std::floor(center);
  std::vector<double> weights(from);
  const auto add = [&](double pixel, double weight) {
    weights[std::clamp<int64_t>(int64_t(pixel), 0, from - 1)] += weight;
  };
  if (op == "ResizeNearestNeighbor") {
    add(aligns ? std::round(center) : std::floor(center + half), 1);
  } else if (op == "ResizeBilinear") {
    add(below, 1 - (center - below));
    add(below + 1, center - below);
  } else if (op == "ResizeArea") {
    for (double pixel = below; pixel < center + scale; ++pixel) {
      add(pixel, (std::min(pixel + 1, center + scale) - std::max(pixel, center)) / scale);
    }
  } else {
    // TensorFlow rounds to 1/1024 of a pixel, and with half pixels drops the taps that fall off.
    double total = 0;
    for (double pixel = below - 1; pixel <= below + 2; ++pixel) {
      if (half > 0 && (pixel < 0 || pixel >= from)) continue;
      const double distance = std::abs(pixel - std::round(center * 1024) / 1024);
      add(pixel, cubic(half > 0 ? -0.5 : -0.75, distance));
      total += cubic(half > 0 ? -0.5 : -0.75, distance);
    }
    for (double& weight : weights) weight /= total;
  }
  return weights;
}

// Visits each pair of an original and a resized element with the former's share in the latter.
void for_each_share(const std::string& op, const Attrs& attrs, const Shape& from, const Shape& to,
                    const std::function<void(const Dims&, const Dims&, double)>& visit) {
  for_each_index(to, [&](const Dims& y) {
    const auto rows = shares(op, attrs, from[1], to[1], y[1]);
    const auto columns = shares(op, attrs, from[2], to[2], y[2]);
    for_each_index({from[1], from[2]}, [&](const Dims& x) {
      visit({y[0], x[0], x[1], y[3]}, y, rows[x[0]] * columns[x[1]]);
    });
  });
}

Shape resized(const Shape& images, const Dims& size) {
  return {images[0], size[0], size[1], images[3]};
}

std::vector<Attrs> alignments(const std::string& op) {
  std::vector<Attrs> all = {{}, {{"align_corners", true}}};
  if (op != "ResizeArea") all.push_back({{"half_pixel_centers", true}});
  return all;
}

OpCase forward(const std::string& op) {
  OpCase row = {.op = op};
  row.reference = [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    const Tensor result(f64, resized(in[0].shape(), listed_in(in[1])));
    for_each_share(op, attrs, in[0].shape(), result.shape(), [&](auto& x, auto& y, double share) {
      element(result, y) += share * at(in[0], x);
    });
    return {result};
  };
  for (const Attrs& attrs : alignments(op)) {
    row.samples.push_back({{uniform({2, 3, 7, 2}), ints({8, 5})}, attrs});
    row.samples.push_back({{uniform({1, 5, 2, 1}, 0, 255), ints({1, 9})}, attrs, {}, {u8}});
  }
  row.samples.push_back({{uniform({1, 1, 1, 2}), ints({2, 3})}});
  row.samples.push_back({{uniform({0, 2, 2, 1}), ints({2, 3})}});
  row.rejects = {{{uniform({1, 2, 2, 1}), ints({0, 2})}, {}, "size must be positive"},
                 {{uniform({1, 0, 2, 1}), ints({2, 2})}, {}, "a height and a width"},
                 {{uniform({2, 2, 1}), ints({2, 2})}, {}, "rank 4"}};
  return row;
}

OpCase backward(const std::string& op) {
  const bool takes_size = op == "ResizeNearestNeighbor";
  OpCase row = {.op = op + "Grad", .dtypes = {f32}};
  row.reference = [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    const Tensor result(f64, takes_size ? resized(in[0].shape(), listed_in(in[1])) : in[1].shape());
    for_each_share(op, attrs, result.shape(), in[0].shape(), [&](auto& x, auto& y, double share) {
      element(result, x) += share * at(in[0], y);
    });
    return {result};
  };
  for (const Attrs& attrs : alignments(op)) {
    row.samples.push_back(
        {{uniform({2, 8, 5, 2}), takes_size ? ints({3, 7}) : uniform({2, 3, 7, 2})}, attrs});
  }
  return row;
}

const OpCases cases([] {
  return std::vector<OpCase>{
      forward("ResizeNearestNeighbor"),
      forward("ResizeBilinear"),
      forward("ResizeBicubic"),
      forward("ResizeArea"),
      backward("ResizeNearestNeighbor"),
      backward("ResizeBilinear"),
      backward("ResizeBicubic"),
      {
          .op = "ResizeBilinear",
          .rejects = {{{uniform({1, 2, 2, 1}), ints({3, 3})},
                       {{"align_corners", true}, {"half_pixel_centers", true}},
                       "exclude each other"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
