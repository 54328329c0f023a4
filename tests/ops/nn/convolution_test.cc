#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

struct Geometry {
  Dims input;
  Dims filter;
  Attrs attrs;
  // In place of the row's.
  std::vector<DType> dtypes;
};

// The products that a convolution sums. Its gradients sum the same ones another way.
class Products {
 public:
  Products(const Dims& input, const Dims& filter, const Attrs& attrs, bool is_depthwise)
      : rank_(static_cast<int>(input.size())),
        channel_(channel_axis(attrs, rank_)),
        filter_(filter),
        is_depthwise_(is_depthwise),
        groups_(is_depthwise ? input[channel_] : input[channel_] / filter[rank_ - 2]),
        window_(with_entry(input, channel_, 1), window_size(), setting<Dims>(attrs, "strides"),
                setting(attrs, "dilations", Dims(rank_, 1)), attrs) {}

  Dims output() const {
    return with_entry(window_.output, channel_, filter_.back() * (is_depthwise_ ? groups_ : 1));
  }

  void for_each(const std::function<void(const Dims& x, const Dims& w, const Dims& y)>& visit) {
    const std::int64_t depth = is_depthwise_ ? 1 : filter_[rank_ - 2];
    const std::int64_t per_group = output()[channel_] / groups_;
    for_each_index(output(), [&](const Dims& y) {
      const std::int64_t group = y[channel_] / per_group;
      window_.for_each_tap(with_entry(y, channel_, 0), [&](Dims w, const Dims& source) {
        w.erase(w.begin() + channel_);
        w.erase(w.begin());
        w.insert(w.end(), {group, is_depthwise_ ? y[channel_] % per_group : y[channel_]});
        for (std::int64_t k = 0; k < depth; ++k) {
          if (!is_depthwise_) w[rank_ - 2] = k;
          visit(with_entry(source, channel_, group * depth + k), w, y);
        }
      });
    });
  }

 private:
  Dims window_size() const {
    Dims size(filter_.begin(), filter_.end() - 2);
    size.insert(size.begin(), 1);
    size.insert(size.begin() + channel_, 1);
    return size;
  }

  int rank_, channel_;
  Dims filter_;
  bool is_depthwise_;
  std::int64_t groups_;
  SlidingWindow window_;
};

enum class Result { output, input_gradient, filter_gradient };
// How a gradient op learns the shape of its result.
enum class Given { tensor, sizes };

OpCase row(const std::string& op, const std::vector<Geometry>& geometries, Result result,
           Given given = Given::tensor) {
  const bool is_depthwise = op.starts_with("Depthwise");
  const auto is_listed = [=](Result which) { return result == which && given == Given::sizes; };
  OpCase made = {.op = op};
  made.reference = [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    const Dims input = is_listed(Result::input_gradient) ? listed_in(in[0]) : in[0].shape().dims();
    const Dims filter =
        is_listed(Result::filter_gradient) ? listed_in(in[1]) : in[1].shape().dims();
    Products products(input, filter, attrs, is_depthwise);
    const Tensor sums(f64, result == Result::output           ? products.output()
                           : result == Result::input_gradient ? input
                                                              : filter);
    products.for_each([&](const Dims& x, const Dims& w, const Dims& y) {
      if (result == Result::output) element(sums, y) += at(in[0], x) * at(in[1], w);
      if (result == Result::input_gradient) element(sums, x) += at(in[1], w) * at(in[2], y);
      if (result == Result::filter_gradient) element(sums, w) += at(in[0], x) * at(in[2], y);
    });
    return {sums};
  };
  for (const Geometry& g : geometries) {
    Sample sample = {
        .inputs = {is_listed(Result::input_gradient) ? ints(g.input) : uniform(g.input),
                   is_listed(Result::filter_gradient) ? ints(g.filter) : uniform(g.filter, -1, 1)},
        .attrs = g.attrs,
        .dtypes = g.dtypes,
        // The forward op's second derivative already runs the other two ops' gradients.
        .differentiate = g.dtypes.empty() && (result == Result::output || made.samples.empty())};
    if (result != Result::output) {
      sample.inputs.push_back(uniform(Products(g.input, g.filter, g.attrs, is_depthwise).output()));
    }
    made.samples.push_back(sample);
  }
  return made;
}

Attrs window(const char* padding, const Dims& strides, const Attrs& more = {}) {
  return with_settings({{"padding", padding}, {"strides", strides}}, more);
}

const OpCases cases([] {
  const Dims ones = {1, 1, 1, 1};
  const Attrs::value_type nchw = {"data_format", "NCHW"};
  const std::vector<Geometry> planar = {
      {{2, 6, 5, 4}, {3, 2, 2, 6}, window("SAME", {1, 2, 1, 1})},
      {{2, 5, 6, 3}, {3, 3, 3, 4}, window("SAME", ones)},
      {{1, 8, 7, 2}, {2, 3, 2, 3}, window("VALID", {1, 3, 2, 1})},
      {{2, 3, 6, 7}, {3, 2, 3, 2}, window("SAME", {1, 1, 2, 3}, {nchw})},
      {{1, 7, 8, 2}, {3, 2, 2, 3}, window("SAME", ones, {{"dilations", Dims{1, 2, 3, 1}}})},
      {{2, 6, 9, 8},
       {2, 3, 2, 6},
       window("VALID", {1, 1, 2, 1}, {nchw, {"dilations", Dims{1, 1, 3, 2}}})},
      // The padding is wider than the filter, so some windows hold nothing else.
      {{1, 2, 4, 3},
       {2, 2, 2, 2},
       window("EXPLICIT", {1, 1, 1, 2},
              {nchw, {"explicit_paddings", Dims{0, 0, 0, 0, 3, 0, 1, 4}}})},
      {{1, 4, 4, 3}, {2, 2, 1, 3}, window("VALID", ones)},
      {{2, 5, 4, 3}, {1, 1, 3, 2}, window("SAME", {1, 2, 2, 1})},
      {{2, 3, 2, 2}, {5, 4, 2, 1}, window("SAME", ones)},
      {{0, 4, 4, 2}, {3, 3, 2, 2}, window("VALID", ones)},
      {{1, 2, 4, 2}, {3, 3, 2, 2}, window("VALID", ones)},
      // Wide enough for the vector kernels and their remainders.
      {{2, 7, 6, 1}, {3, 3, 1, 32}, window("SAME", ones), {f32}},
      {{1, 6, 5, 17}, {3, 3, 17, 18}, window("SAME", ones), {f32, bf16}},
      {{1, 4, 4, 32}, {2, 2, 16, 32}, window("VALID", {1, 2, 1, 1}), {f32}},
  };
  const std::vector<Geometry> depthwise = {
      {{2, 5, 6, 3}, {3, 2, 3, 2}, window("SAME", {1, 2, 2, 1})},
      {{1, 3, 7, 6}, {2, 3, 3, 1}, window("VALID", ones, {nchw, {"dilations", Dims{1, 1, 2, 2}}})},
      {{1, 4, 4, 2},
       {3, 3, 2, 3},
       window("EXPLICIT", ones, {{"explicit_paddings", Dims{0, 0, 2, 0, 1, 1, 0, 0}}})},
      {{1, 6, 5, 19}, {3, 3, 19, 1}, window("SAME", ones), {f32}},
  };
  const std::vector<Geometry> volumetric = {
      {{1, 4, 3, 5, 2}, {2, 2, 3, 2, 3}, window("SAME", {1, 2, 1, 2, 1})},
      {{1, 4, 5, 3, 4},
       {2, 2, 2, 2, 2},
       window("VALID", {1, 1, 1, 1, 2},
              {{"data_format", "NCDHW"}, {"dilations", Dims{1, 1, 2, 1, 1}}})},
  };
  const Tensor image = uniform({1, 4, 4, 4}), filter = uniform({2, 2, 4, 2});
  using enum Result;
  return std::vector<OpCase>{
      row("Conv2D", planar, output),
      row("Conv2DBackpropInput", planar, input_gradient, Given::sizes),
      row("Conv2DBackpropFilter", planar, filter_gradient, Given::sizes),
      row("Conv2DBackpropInputV2", {planar[0]}, input_gradient),
      row("Conv2DBackpropFilterV2", {planar[0]}, filter_gradient),
      row("DepthwiseConv2dNative", depthwise, output),
      row("DepthwiseConv2dNativeBackpropInput", depthwise, input_gradient, Given::sizes),
      row("DepthwiseConv2dNativeBackpropFilter", depthwise, filter_gradient, Given::sizes),
      row("Conv3D", volumetric, output),
      row("Conv3DBackpropInputV2", volumetric, input_gradient, Given::sizes),
      row("Conv3DBackpropFilterV2", volumetric, filter_gradient, Given::sizes),
      row("Conv3DBackpropInput", {volumetric[0]}, input_gradient),
      row("Conv3DBackpropFilter", {volumetric[0]}, filter_gradient),
      {
          .op = "Conv2D",
          .samples = {{{ints({1, 2, 3}, {1, 1, 3, 1}), ints({100000001, -1}, {1, 2, 1, 1})},
                       window("VALID", ones),
                       {ints({99999999, 199999999}, {1, 1, 2, 1})}}},
          .rejects =
              {
                  {{image, uniform({2, 2, 3, 2})}, window("SAME", ones), "4 channels"},
                  {{image, uniform({2, 2, 2, 3})}, window("SAME", ones), "cannot share 3 filters"},
                  {{image, uniform({0, 2, 4, 2})}, window("SAME", ones), "must not be empty"},
                  {{uniform({4, 4, 4}), filter}, window("SAME", ones), "rank 4"},
                  {{image, filter}, window("SAME", {1, 0, 1, 1}), "strides must be from 1"},
                  {{image, filter}, window("SAME", {2, 1, 1, 1}), "1 for the batch"},
                  {{image, filter}, window("SAME", {1, 1}), "4 entries"},
                  {{image, filter}, window("EXPLICIT", ones), "8 entries"},
                  {{image, uniform({7, 2, 4, 2})}, window("VALID", ones), "window spans 7"},
              },
      },
      {
          .op = "Conv2DBackpropInput",
          .samples = {{{ints({1, 2}), values({2, 3}, {1, 2, 1, 1}), values({5}, {1, 1, 1, 1})},
                       window("VALID", ones),
                       {values({10, 15}, {1, 1, 2, 1})}}},
          .rejects = {{{ints({1, 4, 4, 4}), filter, uniform({1, 4, 4, 2})},
                       window("VALID", ones),
                       "out_backprop must have the shape [1,3,3,2]"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
