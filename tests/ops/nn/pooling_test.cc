#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

struct Geometry {
  Dims input;
  Dims size;
  Dims strides;
  const char* padding;
  Attrs attrs;
};

using Members = std::vector<Dims>;

// The windows of an op whose sizes and strides are attributes, or else its last two inputs.
class Windows {
 public:
  Windows(const Dims& input, const Tensors& in, const Attrs& attrs)
      : input_(input),
        window_(input,
                find_attr(attrs, "ksize") ? setting<Dims>(attrs, "ksize") : listed_in(in.end()[-2]),
                find_attr(attrs, "ksize") ? setting<Dims>(attrs, "strides") : listed_in(in.back()),
                Dims(input.size(), 1), attrs) {}

  Tensor pooled(const std::function<double(const Members&)>& function) const {
    return tabulate(window_.output, [&](const Dims& y) { return function(members(y)); });
  }

  // Shares each element of `dy` equally among those of its window that `pick` gives.
  Tensor spread(const Tensor& dy, const std::function<Members(const Members&)>& pick) const {
    const Tensor dx(f64, input_);
    for_each_index(window_.output, [&](const Dims& y) {
      const Members picked = pick(members(y));
      for (const Dims& x : picked) element(dx, x) += at(dy, y) / double(picked.size());
    });
    return dx;
  }

 private:
  Members members(const Dims& y) const {
    Members found;
    window_.for_each_tap(y, [&](const Dims&, const Dims& source) { found.push_back(source); });
    return found;
  }

  Dims input_;
  SlidingWindow window_;
};

Dims winner(const Tensor& x, const Members& members) {
  return *std::ranges::max_element(members, {}, [&](const Dims& index) { return at(x, index); });
}

Tensors average(const Tensors& in, const Attrs& attrs) {
  return {Windows(in[0].shape().dims(), in, attrs).pooled([&](const Members& members) {
    double sum = 0;
    for (const Dims& index : members) sum += at(in[0], index);
    return sum / double(members.size());
  })};
}

Tensors average_grad(const Tensors& in, const Attrs& attrs) {
  return {Windows(listed_in(in[0]), in, attrs).spread(in[1], std::identity())};
}

// The elements of input `from` at the places where input 0 is greatest.
Reference picked(int from) {
  return [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    return {Windows(in[0].shape().dims(), in, attrs).pooled([&](const Members& members) {
      return at(in[from], winner(in[0], members));
    })};
  };
}

Reference routed(int from) {
  return [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    return {Windows(in[0].shape().dims(), in, attrs).spread(in[from], [&](const Members& members) {
      return Members{winner(in[0], members)};
    })};
  };
}

Tensors greatest_and_argmax(const Tensors& in, const Attrs& attrs) {
  const Shape& shape = in[0].shape();
  return {picked(0)(in, attrs)[0],
          Windows(shape.dims(), in, attrs).pooled([&](const Members& members) {
            Dims index = winner(in[0], members);
            if (!setting<bool>(attrs, "include_batch_in_index")) index[0] = 0;
            return double(flat_position(shape, index));
          })};
}

Attrs attrs_of(const Geometry& g) {
  return with_settings({{"ksize", g.size}, {"strides", g.strides}, {"padding", g.padding}},
                       g.attrs);
}

// What an op can take, for one geometry.
enum class Takes { x, x_sizes, y, argmax, like_x, like_y };

Tensor make_input(Takes what, const Geometry& g) {
  const Tensor x = uniform(g.input, -3, 1);
  const Tensors pooled = greatest_and_argmax({x}, attrs_of(g));
  switch (what) {
    case Takes::x: return x;
    case Takes::x_sizes: return ints(g.input);
    case Takes::y: return pooled[0];
    case Takes::argmax: return pooled[1].cast(i64);
    case Takes::like_x: return uniform(g.input);
    default: return uniform(pooled[0].shape());
  }
}

OpCase row(const std::string& op, const Reference& reference, const std::vector<Takes>& inputs,
           const std::vector<Geometry>& geometries) {
  OpCase made = {.op = op, .reference = reference};
  for (const Geometry& g : geometries) {
    Sample sample = {.attrs = attrs_of(g)};
    for (const Takes what : inputs) sample.inputs.push_back(make_input(what, g));
    if (op.ends_with("V2")) {
      sample.inputs.insert(sample.inputs.end(), {ints(g.size), ints(g.strides)});
      sample.attrs.erase(sample.attrs.begin(), sample.attrs.begin() + 2);
    }
    made.samples.push_back(sample);
  }
  return made;
}

const OpCases cases([] {
  const Attrs nchw = {{"data_format", "NCHW"}};
  const std::vector<Geometry> planar = {
      {{2, 5, 6, 3}, {1, 3, 2, 1}, {1, 2, 1, 1}, "SAME"},
      {{2, 3, 6, 5}, {1, 1, 2, 3}, {1, 1, 3, 2}, "SAME", nchw},
      {{1, 5, 4, 17}, {1, 2, 2, 1}, {1, 2, 2, 1}, "VALID"},
      {{1, 3, 2, 2}, {1, 9, 8, 1}, {1, 1, 2, 1}, "SAME"},
      {{0, 4, 4, 2}, {1, 2, 2, 1}, {1, 2, 2, 1}, "VALID"},
  };
  const std::vector<Geometry> only_for_max = {
      {{1, 2, 3, 6}, {1, 1, 1, 3}, {1, 1, 1, 3}, "VALID"},
      {{1, 2, 4, 5},
       {1, 1, 3, 2},
       {1, 1, 2, 2},
       "EXPLICIT",
       with_settings(nchw, {{"explicit_paddings", Dims{0, 0, 0, 0, 2, 1, 0, 1}}})},
  };
  const std::vector<Geometry> volumetric = {
      {{1, 4, 3, 5, 2}, {1, 3, 2, 2, 1}, {1, 2, 1, 2, 1}, "SAME"},
      {{2, 2, 3, 4, 3}, {1, 1, 2, 2, 3}, {1, 1, 1, 2, 1}, "VALID", {{"data_format", "NCDHW"}}},
  };
  const std::vector<Geometry> indexed = {
      planar[0],
      {{2, 4, 4, 2}, {1, 2, 3, 1}, {1, 2, 1, 1}, "VALID", {{"include_batch_in_index", true}}},
  };
  const Attrs pairs = attrs_of({{}, {1, 1, 2, 1}, {1, 1, 2, 1}, "VALID"});
  const Tensor tied = values({1, 1, 0, NAN}, {1, 1, 4, 1}), two = values({2, 3}, {1, 1, 2, 1});
  using enum Takes;
  return std::vector<OpCase>{
      row("AvgPool", average, {x}, planar),
      row("AvgPool3D", average, {x}, volumetric),
      row("AvgPoolGrad", average_grad, {x_sizes, like_y}, planar),
      row("AvgPool3DGrad", average_grad, {x_sizes, like_y}, volumetric),
      row("MaxPool", picked(0), {x}, planar),
      row("MaxPool", picked(0), {x}, only_for_max),
      row("MaxPoolV2", picked(0), {x}, {planar[0], planar[1]}),
      row("MaxPool3D", picked(0), {x}, volumetric),
      row("MaxPoolGrad", routed(2), {x, y, like_y}, planar),
      row("MaxPoolGrad", routed(2), {x, y, like_y}, only_for_max),
      row("MaxPoolGradV2", routed(2), {x, y, like_y}, {planar[1]}),
      row("MaxPool3DGrad", routed(2), {x, y, like_y}, volumetric),
      row("MaxPoolGradGrad", picked(2), {x, y, like_x}, planar),
      row("MaxPoolGradGradV2", picked(2), {x, y, like_x}, {planar[1]}),
      row("MaxPool3DGradGrad", picked(2), {x, y, like_x}, volumetric),
      row("MaxPoolWithArgmax", greatest_and_argmax, {x}, indexed),
      row("MaxPoolGradWithArgmax", routed(1), {x, like_y, argmax}, indexed),
      row("MaxPoolGradGradWithArgmax", picked(1), {x, like_x, argmax}, indexed),
      {
          .op = "MaxPool",
          .samples = {{{tied}, pairs, {values({1, NAN}, {1, 1, 2, 1})}, {}, false},
                      {{values({-128, -7, 5, 127}, {1, 1, 4, 1})},
                       pairs,
                       {values({-7, 127}, {1, 1, 2, 1})},
                       {i8, i32, i64}}},
          .rejects = {{{uniform({4, 4})}, pairs, "rank 4"},
                      {{tied}, attrs_of({{}, {1, 0, 1, 1}, {1, 1, 1, 1}, "SAME"}), "from 1"},
                      {{uniform({1, 1, 1, 4})},
                       attrs_of({{}, {1, 1, 1, 3}, {1, 1, 1, 3}, "VALID"}),
                       "does not divide 4 channels"}},
      },
      {
          .op = "MaxPoolGrad",
          .samples = {{{tied, values({1, NAN}, {1, 1, 2, 1}), two},
                       pairs,
                       {values({2, 0, 0, 3}, {1, 1, 4, 1})},
                       {},
                       false}},
          .rejects = {{{tied, two, tied}, pairs, "grad must have the shape [1,1,2,1]"}},
      },
      {
          .op = "MaxPoolGradWithArgmax",
          .rejects = {{{tied, two, ints({0, 4}, {1, 1, 2, 1})}, pairs, "argmax holds 4"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
